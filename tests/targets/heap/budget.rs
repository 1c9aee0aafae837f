// In MB: churns through 200, leaks 30, and holds 50 more for a while.
fn black_box<T>(value: T) {
    unsafe { std::mem::forget(std::ptr::read_volatile(&value)) }
}

const MB: usize = 1_000_000;

#[inline(never)]
fn churn() {
    for _ in 0..200 * MB / 400 {
        black_box(vec![1u8; 400]);
    }
}

#[inline(never)]
fn leak() {
    for _ in 0..30 * MB / 1000 {
        black_box(Box::leak(Box::new([0u8; 1000])));
    }
}

#[inline(never)]
fn hold() {
    black_box((0..50 * MB / 5000).map(|_| vec![0u8; 5000]).collect::<Vec<_>>());
}

fn main() {
    churn();
    leak();
    hold();
    println!("done");
    std::process::exit(3);
}
