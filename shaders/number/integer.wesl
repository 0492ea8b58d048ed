// Unsigned 64-bit integers: the low word, then the high word. Sums and differences wrap.

alias U64 = vec2<u32>;

fn u64_add(a: U64, b: U64) -> U64 {
    return a + b + U64(0u, u32(a.x > ~b.x));
}

fn u64_sub(a: U64, b: U64) -> U64 {
    return a - b - U64(0u, u32(a.x < b.x));
}

fn u64_less(a: U64, b: U64) -> bool {
    return select(a.y < b.y, a.x < b.x, a.y == b.y);
}

fn u64_to_f32(a: U64) -> f32 {
    return f32(a.y) * 4294967296.0 + f32(a.x);
}
