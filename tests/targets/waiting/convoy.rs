// As convoy.c, with a lock that does not name its holder.
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

static CACHE: Mutex<u64> = Mutex::new(0);
static IS_OVER: AtomicBool = AtomicBool::new(false);

#[inline(never)]
fn lookup() -> u64 {
    *CACHE.lock().unwrap()
}

#[inline(never)]
fn flush_cache() {
    let mut entries = CACHE.lock().unwrap();
    let began = Instant::now();
    while began.elapsed() < Duration::from_millis(40) {
        for i in 0..10_000 {
            unsafe { std::ptr::write_volatile(&mut *entries, i) };
        }
    }
}

fn serve() {
    while !IS_OVER.load(Relaxed) {
        lookup();
        thread::sleep(Duration::from_micros(500));
    }
}

fn tidy() {
    for _ in 0..10 {
        flush_cache();
        thread::sleep(Duration::from_millis(2));
    }
    IS_OVER.store(true, Relaxed);
}

fn main() {
    let mut threads: Vec<_> = (0..3).map(|_| thread::spawn(serve)).collect();
    threads.push(thread::Builder::new().name("janitor".into()).spawn(tidy).unwrap());
    threads.into_iter().for_each(|each| each.join().unwrap());
}
