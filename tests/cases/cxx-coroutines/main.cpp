#include <coroutine>
#include "burn.h"

struct Task {
    struct promise_type {
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<promise_type> handle;
};

static KEEP void leaf() { BURN(12); }

namespace net {
struct Session {
    Task receive(int rounds)
    {
        while (rounds--) {
            leaf();
            co_await std::suspend_always{};
        }
    }
};

template <typename T> Task transmit(T rounds)
{
    while (rounds--) {
        leaf();
        co_await std::suspend_always{};
    }
}
}

static KEEP void drive(Task task)
{
    while (!task.handle.done())
        task.handle.resume();
    task.handle.destroy();
}

int main()
{
    net::Session session;
    drive(session.receive(15));
    drive(net::transmit(15L));
    return 0;
}
