//! References in the form that `shaders/iterate/reference.wesl` reads: arrays of 16-byte entries.

use num_complex::Complex64;

use crate::gpu::constants::BLA_STEP_SIZE;
use crate::number::{ComplexDDExp, QS, SplitComplex};
use crate::orbit::bla::{BlaBounds, BlaNode, BlaStep, BlaTable};
use crate::orbit::builder::OrbitRanges;
use crate::orbit::exact::ExactReference;
use crate::orbit::general::OrbitValues;
use crate::orbit::reference::Reference;
use crate::parallel;
use crate::samples::params::DOUBLE_SINGLE_EXTRA_BITS;

type Entry = [u32; 4];

#[derive(Default)]
pub(super) struct PackedReference {
    pub orbit: Vec<[f32; 2]>,
    /// The nodes, the BLA steps from `steps_offset`, and the lookup from `lookup_offset`. For a formula other
    /// than `z^2 + c`, [`pack_orbit_ranges`] follows from `ranges_offset`.
    pub table: Vec<Entry>,
    pub steps_offset: u32,
    pub lookup_offset: u32,
    pub ranges_offset: u32,
}

/// `z` rounded to `f32`, and the remainder.
fn split_into_limbs(z: Complex64) -> [[f32; 2]; 2] {
    let high = [z.re as f32, z.im as f32];
    [high, [(z.re - f64::from(high[0])) as f32, (z.im - f64::from(high[1])) as f32]]
}

pub(super) fn split_into_words(value: u64) -> [u32; 2] {
    [value as u32, (value >> u32::BITS) as u32]
}

fn get_bounds<const LIMB_COUNT: usize>(step: &BlaStep) -> BlaBounds {
    step.radius.tighten(if LIMB_COUNT > 1 { DOUBLE_SINGLE_EXTRA_BITS } else { 0 })
}

/// A node's point, once for each limb, then the range of its steps and the first one's bounds.
fn pack_node<const LIMB_COUNT: usize>(
    table: &BlaTable,
    BlaNode { z, index, steps, .. }: &BlaNode,
    entries: &mut [Entry],
) {
    for (entry, [re, im]) in entries.iter_mut().zip(split_into_limbs(z.mantissa)) {
        *entry = [re.to_bits(), im.to_bits(), z.exponent as u32, *index];
    }
    let first_step = table.steps[steps.start as usize..steps.end as usize].first();
    let bounds = first_step.map_or(BlaBounds { max_dz: i32::MIN, max_dc: i32::MIN }, get_bounds::<LIMB_COUNT>);
    entries[LIMB_COUNT] = [steps.start, steps.end, bounds.max_dz as u32, bounds.max_dc as u32];
}

/// A step, once for each limb of its coefficients. The last entry is the antilinear parts, which `z^2 + c` omits.
fn pack_step<const LIMB_COUNT: usize, const SIZE: usize>(step: &BlaStep) -> [[Entry; SIZE]; LIMB_COUNT] {
    let bounds = get_bounds::<LIMB_COUNT>(step);
    let [length_low, length_high] = split_into_words(step.length);
    std::array::from_fn(|limb| {
        let pack_pair = |pair: [Complex64; 2]| bytemuck::cast(pair.map(|z| split_into_limbs(z)[limb]));
        std::array::from_fn(|offset| match offset {
            0 => [bounds.max_dz as u32, bounds.max_dc as u32, length_low, step.target],
            1 => pack_pair([step.a.mantissa, step.b_over_a.mantissa]),
            2 => [step.a.exponent as u32, step.b_over_a.exponent as u32, step.scale as u32, length_high],
            BLA_STEP_SIZE => pack_pair(step.antilinear),
            _ => pack_pair(step.terms.as_chunks().0[offset - 3]),
        })
    })
}

/// Each value's limbs, and then the exponents of its parts.
fn pack_values(OrbitValues { values, .. }: &OrbitValues, limb_count: usize) -> Vec<[f32; 2]> {
    let pack_value = |SplitComplex(parts): &SplitComplex| {
        let [re, im] = parts.map(|part| bytemuck::cast::<_, [f32; 4]>(QS::from(part.mantissa)));
        (0..limb_count).map(move |limb| [re[limb], im[limb]]).chain([parts.map(|part| part.exponent as f32)])
    };
    values.iter().flat_map(pack_value).collect()
}

/// For the orbit of the reference point, and then each line's critical orbit: its first index, its first node, its last
/// index, and the index that this repeats.
fn pack_orbit_ranges(ranges: &OrbitRanges, find_node: impl Fn(u32) -> usize) -> impl Iterator<Item = Entry> {
    let critical = ranges.iter().filter(|(start, _)| ranges.critical_starts.contains(start));
    let orbits = ranges.iter().take(1).chain(critical);
    orbits.map(move |(start, end)| [start, find_node(start) as u32, end.index, end.cycle_start_index()])
}

/// Fills `output` from `input`, on all cores if there is more than `chunk_length` of it.
fn convert<T: Sync, U: Send>(
    input: &[T],
    output: &mut [U],
    chunk_length: usize,
    convert_item: impl Fn(&T) -> U + Send + Sync,
) {
    parallel::map(output.chunks_mut(chunk_length).zip(input.chunks(chunk_length)).collect(), 1, |(output, input)| {
        output.iter_mut().zip(input).for_each(|(output, input)| *output = convert_item(input));
    });
}

const POINTS_PER_TASK: usize = 1 << 16;

pub(super) fn pack_reference<const LIMB_COUNT: usize>(reference: &Reference) -> PackedReference {
    let Reference { params, points, values, ranges, bla, .. } = reference;
    if !params.fractal.formula.is_quadratic() {
        let mut packed = pack_table::<LIMB_COUNT, { BLA_STEP_SIZE + 1 }>(bla);
        packed.ranges_offset = packed.table.len() as u32;
        packed.table.extend(pack_orbit_ranges(ranges, |index| bla.find_node(index)));
        return PackedReference { orbit: pack_values(values, LIMB_COUNT), ..packed };
    }
    let mut orbit: Vec<[f32; 2]> = bytemuck::zeroed_vec(LIMB_COUNT * points.len());
    convert(points, orbit.as_chunks_mut::<LIMB_COUNT>().0, POINTS_PER_TASK, |&z| {
        std::array::from_fn(|limb| split_into_limbs(z)[limb])
    });
    PackedReference { orbit, ..pack_table::<LIMB_COUNT, BLA_STEP_SIZE>(bla) }
}

fn pack_table<const LIMB_COUNT: usize, const STEP_SIZE: usize>(bla: &BlaTable) -> PackedReference {
    const STEPS_PER_TASK: usize = 1 << 11;
    let steps_offset = (1 + LIMB_COUNT) * bla.nodes.len();
    let lookup_offset = steps_offset + LIMB_COUNT * STEP_SIZE * bla.steps.len();
    let mut table: Vec<Entry> = bytemuck::zeroed_vec(lookup_offset + bla.lookup.len());
    table
        .chunks_exact_mut(1 + LIMB_COUNT)
        .zip(&bla.nodes)
        .for_each(|(entries, node)| pack_node::<LIMB_COUNT>(bla, node, entries));
    let steps = table[steps_offset..lookup_offset].as_chunks_mut().0.as_chunks_mut::<LIMB_COUNT>().0;
    convert(&bla.steps, steps, STEPS_PER_TASK, pack_step::<LIMB_COUNT, STEP_SIZE>);
    convert(&bla.lookup, &mut table[lookup_offset..], POINTS_PER_TASK, |&[first_node, node_mask]| {
        [first_node, node_mask, 0, 0]
    });
    PackedReference {
        table,
        steps_offset: steps_offset as u32,
        lookup_offset: lookup_offset as u32,
        ..Default::default()
    }
}

pub(super) fn pack_exact_reference(reference: &ExactReference) -> PackedReference {
    if reference.points.is_empty() {
        let table = pack_orbit_ranges(&reference.ranges, |_| 0).collect();
        return PackedReference { orbit: pack_values(&reference.values, 4), table, ..Default::default() };
    }
    let pack_point = |z: &ComplexDDExp| -> [Entry; 3] {
        [bytemuck::cast(QS::from(z.re)), bytemuck::cast(QS::from(z.im)), [z.exponent as u32, 0, 0, 0]]
    };
    PackedReference { table: reference.points.iter().flat_map(pack_point).collect(), ..Default::default() }
}
