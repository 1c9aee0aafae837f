use std::hint::black_box;

#[inline(never)]
fn repeat(times: u64, step: &dyn Fn(u64) -> u64) {
    for i in 0..times {
        black_box(step(i));
    }
}

macro_rules! churn {
    ($seed:expr, $factor:expr) => {{
        let (mut x, mut left) = ($seed, 2000);
        while left > 0 {
            x = (x ^ (x >> 7)) % 1000003 * $factor;
            left -= 1;
        }
        x
    }};
}

fn main() {
    let steps: [&dyn Fn(u64) -> u64; 2] = [&|i| churn!(i, 31), &|i| churn!(i, 37)];
    repeat(6000, black_box(steps[0]));
    repeat(3000, black_box(steps[1]));
}
