// As convoy.c, with the standard library's locks, in an object on the heap.
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <sys/prctl.h>
#include <thread>
#include <vector>

#include "burn.h"

#ifdef SHARED
using Mutex = std::shared_mutex;
using Reading = std::shared_lock<Mutex>;
#else
using Mutex = std::mutex;
using Reading = std::lock_guard<Mutex>;
#endif
using std::chrono::microseconds;

struct Cache {
    Mutex mutex;
    std::atomic<bool> is_over{false};

    KEEP void lookup()
    {
        Reading guard(mutex);
    }

    KEEP void flush_cache()
    {
        std::lock_guard<Mutex> guard(mutex);
        BURN(50);
    }
};

int main()
{
    const auto cache = std::make_unique<Cache>();
    std::vector<std::thread> threads;
    for (int i = 0; i < 3; i++)
        threads.emplace_back([&] {
            for (; !cache->is_over; std::this_thread::sleep_for(microseconds(200)))
                cache->lookup();
        });
    prctl(PR_SET_NAME, "janitor");
    for (int i = 0; i < 8; i++, std::this_thread::sleep_for(microseconds(1000)))
        cache->flush_cache();
    cache->is_over = true;
    for (auto &thread : threads)
        thread.join();
}
