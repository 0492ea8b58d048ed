// Error-free transformations: sums and products with their rounding errors.
//
// Shader compilers may treat floats as real numbers, which erases every error that this code measures. Each
// intermediate is therefore XORed with `opaque_zero`.

// An entry point must set this to a zero that it reads from a buffer, so that the compiler cannot know it.
public var<private> opaque_zero: u32;

fn make_opaque(value: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) ^ opaque_zero);
}

// The rounded sum and its error. Here and below, `make_opaque` is written out: some drivers take minutes to inline
// so many calls.
public fn two_sum(a: f32, b: f32) -> vec2<f32> {
    let zero = opaque_zero;
    let sum = bitcast<f32>(bitcast<u32>(a + b) ^ zero);
    let rounded_b = bitcast<f32>(bitcast<u32>(sum - a) ^ zero);
    let rounded_a = bitcast<f32>(bitcast<u32>(sum - rounded_b) ^ zero);
    let errors = bitcast<vec2<f32>>(bitcast<vec2<u32>>(vec2(a - rounded_a, b - rounded_b)) ^ vec2(zero));
    return vec2(sum, bitcast<f32>(bitcast<u32>(errors.x + errors.y) ^ zero));
}

// Two sums, then their errors. Exact unless `low` is the larger operand.
fn fast_two_sum(high: vec2<f32>, low: vec2<f32>) -> vec4<f32> {
    let zero = vec2(opaque_zero);
    let opaque_low = bitcast<vec2<f32>>(bitcast<vec2<u32>>(low) ^ zero);
    let sum = bitcast<vec2<f32>>(bitcast<vec2<u32>>(high + opaque_low) ^ zero);
    let rounded_low = bitcast<vec2<f32>>(bitcast<vec2<u32>>(sum - high) ^ zero);
    return vec4(sum, bitcast<vec2<f32>>(bitcast<vec2<u32>>(opaque_low - rounded_low) ^ zero));
}

// The rounded product and its error. FUSED_FMA is for devices on which the self-test has shown `fma` to be fused.
public fn two_product(a: f32, b: f32) -> vec2<f32> {
    let zero = opaque_zero;
    let product = bitcast<f32>(bitcast<u32>(a * b) ^ zero);
    @if(FUSED_FMA) {
        return vec2(product, bitcast<f32>(bitcast<u32>(fma(a, b, -product)) ^ zero));
    } @else {
        // Halves of 12 bits, whose products are exact.
        let high = bitcast<vec2<f32>>(bitcast<vec2<u32>>(vec2(a, b)) & vec2(0xfffff000u));
        let low = bitcast<vec2<f32>>(bitcast<vec2<u32>>(vec2(a, b) - high) ^ vec2(zero));
        let first = bitcast<f32>(bitcast<u32>(high.x * high.y - product) ^ zero);
        let second = bitcast<f32>(bitcast<u32>(first + high.x * low.y) ^ zero);
        let third = bitcast<f32>(bitcast<u32>(second + low.x * high.y) ^ zero);
        return vec2(product, bitcast<f32>(bitcast<u32>(third + low.x * low.y) ^ zero));
    }
}
