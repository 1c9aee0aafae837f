// In MB: churns through 200, leaks 30, and holds 50 more for a while.
#include <cstdio>
#include <memory>
#include <new>
#include <vector>

constexpr int mb = 1000000;
struct alignas(64) Aligned {
    char bytes[1024];
};
void *volatile last;

[[gnu::noinline]] void churn()
{
    for (int i = 0; i < 200 * mb / 400; i++) {
        std::vector<char> bytes(400);
        last = bytes.data();
    }
}

[[gnu::noinline]] void leak()
{
    for (int i = 0; i < 30 * mb / 3072; i++) {
        last = new Aligned;
        last = new char[1024];
        last = new (std::nothrow) char[1024];
    }
}

[[gnu::noinline]] void hold()
{
    static std::unique_ptr<char[]> kept[50 * mb / 1000];
    for (auto &each : kept)
        last = (each = std::make_unique<char[]>(1000)).get();
    for (auto &each : kept)
        each.reset();
}

int main(int count, char **)
{
    churn();
    leak();
    hold();
    try {
        last = new char[static_cast<size_t>(count) << 60];
    } catch (const std::bad_alloc &) {
        std::puts("done");
    }
    return 3;
}
