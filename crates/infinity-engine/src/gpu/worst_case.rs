//! Rewrites a shader to compute the worst results that WGSL allows, for tests.
//!
//! Denormal results are flushed, `fma` is unfused, and divisions and built-ins err by their whole bound. An overflow,
//! a result outside a function's domain, and `atan2` on an axis give an arbitrary finite value.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{BinaryOperator, Expression, MathFunction, Scalar, TypeInner};

const PREFIX: &str = "worst_";
const HELPERS: &str = "
fn unfused_fma(a: f32, b: f32, c: f32) -> f32 {
    let product = a * b;
    return select(product, 0.0, (bitcast<u32>(product) & 0x7f800000u) == 0u) + c;
}
fn off_axis_atan2(y: f32, x: f32) -> f32 {
    return select(atan2(y, x), 1.0, min(abs(x), abs(y)) < 1.1754944e-38);
}";

/// An operation's error bound: relative, in units of 2^-24, and absolute, in units of 2^-21.
fn get_error_bound(expression: &Expression) -> Option<[u32; 2]> {
    use MathFunction::{Atan, Atan2, Cos, Exp2, InverseSqrt, Length, Log, Log2, Pow, Sin, Sqrt};
    match expression {
        Expression::Binary { op: BinaryOperator::Divide, .. } => Some([5, 0]),
        Expression::Binary { .. } => Some([0, 0]),
        Expression::Math { fun, .. } => Some(match fun {
            InverseSqrt => [4, 0],
            Sqrt | Length => [9, 0],
            Log | Log2 => [6, 1],
            Exp2 | Pow => [64, 0],
            Atan | Atan2 => [8192, 0],
            Sin | Cos => [0, 1024],
            _ => [0, 0],
        }),
        _ => None,
    }
}

pub(super) fn apply_worst_case(source: &str) -> String {
    let mut module = naga::front::wgsl::parse_str(source).unwrap();
    let validate = |module: &_| Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(module).unwrap();
    let info = validate(&module);
    let functions = module.functions.iter_mut().map(|(handle, function)| (function, &info[handle]));
    let entry_points = module.entry_points.iter_mut().enumerate();
    // The writer gives each named expression a `let` of its own, so the name can carry its width and its bound.
    for (function, info) in
        functions.chain(entry_points.map(|(index, entry)| (&mut entry.function, info.get_entry_point(index))))
    {
        for (handle, expression) in function.expressions.iter() {
            let width = match *info[handle].ty.inner_with(&module.types) {
                TypeInner::Scalar(Scalar::F32) => 1,
                TypeInner::Vector { size, scalar: Scalar::F32 } => size as u8,
                _ => continue,
            };
            if let Some([relative, absolute]) = get_error_bound(expression) {
                let name = format!("{PREFIX}{width}_{relative}_{absolute}_e{}x", handle.index());
                function.named_expressions.insert(handle, name);
            }
        }
    }
    let flags = naga::back::wgsl::WriterFlags::empty();
    let written = naga::back::wgsl::write_string(&module, &validate(&module), flags).unwrap();
    let written = written.replace("fma(", "unfused_fma(").replace("atan2(", "off_axis_atan2(");
    written.lines().map(|line| rewrite_declaration(line).unwrap_or(line.into()) + "\n").collect::<String>() + HELPERS
}

fn rewrite_declaration(line: &str) -> Option<String> {
    let (name, value) = line.trim_start().strip_prefix("let ")?.split_once(" = ")?;
    let [width, relative, absolute, _] = name.strip_prefix(PREFIX)?.split('_').collect::<Vec<_>>()[..] else {
        panic!("unexpected name {name}");
    };
    let [float, bits] = ["f32", "u32"].map(|ty| if width == "1" { ty.into() } else { format!("vec{width}<{ty}>") });
    // One bit of the exact result chooses the error's sign.
    let sign = format!("select({float}(1), {float}(-1), (bitcast<{bits}>({name}_exact) & {bits}(8)) == {bits}(0))");
    let error = format!("+ {sign} * ({name}_exact * ({relative}.0 / 16777216.0) + {absolute}.0 / 2097152.0)");
    let error = if [relative, absolute] == ["0"; 2] { "" } else { &error };
    Some(format!(
        "let {name}_exact = {value}
        let {name}_inexact = {name}_exact {error};
        let {name}_exponent = bitcast<{bits}>({name}_inexact) & {bits}(0x7f800000u);
        let {name}_flushed = select({name}_inexact, {float}(0), {name}_exponent == {bits}(0));
        let {name} = select({name}_flushed, {float}(0.37), {name}_exponent == {bits}(0x7f800000u));"
    ))
}

#[test]
fn every_float_operation_is_rewritten() {
    let source = "@group(0) @binding(0) var<storage, read_write> data: vec2<f32>;
        @compute @workgroup_size(1) fn main() { data = sqrt(data) / data + fma(data.x, data.y, 1.0); }";
    let rewritten = apply_worst_case(source);
    assert_eq!(rewritten.matches("_flushed =").count(), 4, "{rewritten}");
    assert!(rewritten.contains("(9.0 /") && rewritten.contains("(5.0 /") && rewritten.contains("= unfused_fma("));
}
