module depot.store;

import core.stdc.time : clock;

__gshared ulong state;

pragma(inline, true) void churn(long micros)
{
    for (const end = clock() + micros; clock() < end;)
        foreach (i; 0 .. 200_000)
            state = state * state + i;
}

class Shelf(T)
{
    pragma(inline, false) T[] sort(return scope T[] items)
    {
        pragma(inline, false) void pass() { churn(items.length * 200_000); }
        pass();
        return items;
    }
}

void main()
{
    new Shelf!int().sort([1, 2]);
    state++;
}
