// Its slow function spends all its time in iterators and collections.
use std::collections::BTreeSet;

fn distinct_words(text: &str) -> usize {
    text.split(' ').map(str::to_uppercase).collect::<BTreeSet<_>>().len()
}

fn main() {
    let text = (0..5000).map(|i| format!("w{} ", i * 7919 % 3001)).collect::<String>();
    println!("{}", (0..300).map(|i| distinct_words(&text[i..])).sum::<usize>());
}
