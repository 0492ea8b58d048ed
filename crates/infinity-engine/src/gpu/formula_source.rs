//! The shader modules of a formula: its properties, and its lines as calls of the operations in `shaders/formula/`.

use crate::formula::{Fold, Formula, Instruction, Line};
use crate::number::QS;

/// The module `package::generated::<name>`.
pub(super) fn generate_module(formula: &Formula, name: &str) -> Option<String> {
    match name {
        "properties" => Some(generate_properties(formula)),
        "direct_lines" => Some(generate_lines(formula, "direct_operations", "apply_line")),
        "perturbed_lines" => Some(generate_lines(formula, "perturbed_operations", "perturb_line")),
        _ => None,
    }
}

fn generate_properties(formula: &Formula) -> String {
    let declare_array = |name: &str, get_value: fn(&Line) -> f64| {
        let values: Vec<_> = formula.lines().iter().map(|line| format!("{:?}f", get_value(line) as f32)).collect();
        format!("const {name} = array({});\n", values.join(", "))
    };
    [
        format!("const LINE_COUNT = {}u;\n", formula.lines().len()),
        format!("const VALUE_COUNT = {}u;\n", formula.value_count()),
        format!("const MAX_DEGREE = {};\n", formula.max_degree()),
        format!("const ATTENUATION_BITS = {};\n", formula.get_attenuation_bits()),
        format!("const IS_CONFORMAL = {};\n", formula.is_conformal()),
        format!("const LOG2_MEAN_DEGREE = {:?};\n", formula.log2_mean_degree()),
        declare_array("DEGREES", |line| line.degree.into()),
        declare_array("GAINS", |line| line.log2_gain.exp2()),
        declare_array("COUNT_OFFSETS", |line| line.count_offset),
        declare_array("LOG2_SHIFTS", |line| line.log2_shift),
    ]
    .concat()
}

/// A function of a line's index. Equal lines share their code.
fn generate_lines(formula: &Formula, module: &str, function: &str) -> String {
    let lines = formula.lines();
    let generate_case = |(index, line): (usize, &Line)| {
        let indices: Vec<_> = (0..lines.len()).filter(|&other| lines[other].operations == line.operations).collect();
        let selectors: Vec<_> = indices.iter().map(|index| format!("{index}u")).collect();
        let label = if index == 0 { "default".into() } else { format!("case {}", selectors.join(", ")) };
        let calls: String = line.instructions.iter().map(generate_call).collect();
        (indices[0] == index).then(|| format!("{label} {{ {calls}}}\n"))
    };
    let cases: String = lines.iter().enumerate().filter_map(generate_case).collect();
    format!(
        "import package::formula::{module}::{{fold, multiply, negate, scale, square, store}};
        fn {function}(line_index: u32) {{ switch line_index {{\n{cases}}} }}"
    )
}

fn generate_call(instruction: &Instruction) -> String {
    const AXES: [&str; 2] = ["vec2(1f, 0f)", "vec2(0f, 1f)"];
    match *instruction {
        Instruction::Fold(Fold { part, value_index, sign, degree }) => {
            format!("fold({}, {value_index}u, {sign}f, {degree}); ", AXES[part])
        }
        Instruction::Negate(part) => format!("negate({}); ", AXES[part]),
        Instruction::Square => "square(); ".into(),
        Instruction::Store => "store(); ".into(),
        Instruction::Multiply => "multiply(); ".into(),
        Instruction::Scale { constant, .. } => {
            let [re, im] = constant
                .map(|part| bytemuck::cast::<_, [f32; 4]>(QS::from(part)).map(|limb| format!("{limb:e}f")).join(", "));
            format!("scale(vec4({re}), vec4({im})); ")
        }
    }
}
