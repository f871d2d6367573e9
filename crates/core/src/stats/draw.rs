//! Draws the bootstrap's resamples. A unit is a row, or a group of rows, that is drawn whole.

use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Binomial, Distribution};

/// Resamples are drawn this many at a time, so that adding a unit to all of them is a few vector instructions.
const LANES: usize = 16;
/// Below this many copies, picking a kind's units one by one is cheaper than one binomial draw.
const COMMON: u32 = 48;

/// The units that hold the same rows.
pub(super) struct UnitKind {
    /// Each cell's index, with the number of rows that one such unit has in it.
    pub rows_by_cell: Vec<(u32, u32)>,
    pub copies: u32,
}

/// All the units, sorted by how they are drawn.
struct Urn {
    total: u64,
    /// The index and the copies of each kind that takes one binomial draw.
    common: Vec<(usize, u64)>,
    /// The index of the kind of each other unit.
    rare: Vec<u32>,
    random_bytes: Vec<u8>,
}

impl Urn {
    fn new(kinds: &[UnitKind]) -> Self {
        let mut urn = Self {
            total: 0,
            common: Vec::new(),
            rare: Vec::new(),
            random_bytes: vec![0; 4096],
        };
        for (index, kind) in kinds.iter().enumerate() {
            urn.total += u64::from(kind.copies);
            if kind.copies >= COMMON {
                urn.common.push((index, u64::from(kind.copies)));
            } else {
                urn.rare
                    .extend(std::iter::repeat_n(index as u32, kind.copies as usize));
            }
        }
        urn
    }

    /// Draws one resample, and writes how many times each kind came up.
    fn resample(&mut self, times: &mut [u32], rng: &mut ChaCha8Rng) {
        times.fill(0);
        let mut draws_left = self.total;
        let mut units_left = self.total;
        for (kind, copies) in &self.common {
            let share = Binomial::new(draws_left, *copies as f64 / units_left as f64);
            let taken = share.map_or(0, |share| share.sample(rng));
            times[*kind] = taken as u32;
            draws_left -= taken;
            units_left -= copies;
        }
        let rare = self.rare.as_slice();
        while draws_left > 0 {
            let batch = &mut self.random_bytes[..draws_left.min(1024) as usize * 4];
            rng.fill_bytes(batch);
            for bytes in batch.as_chunks::<4>().0 {
                let pick = (u64::from(u32::from_le_bytes(*bytes)) * rare.len() as u64) >> 32;
                times[rare[pick as usize] as usize] += 1;
            }
            draws_left -= batch.len() as u64 / 4;
        }
    }
}

/// The rows in each cell for each lane, given how many times each lane drew each kind.
fn count_rows(kinds: &[UnitKind], drawn: &[Vec<u32>], cells: usize) -> Vec<[f32; LANES]> {
    let mut counts = vec![[0f32; LANES]; cells];
    for (index, kind) in kinds.iter().enumerate() {
        let times: [f32; LANES] = std::array::from_fn(|lane| drawn[lane][index] as f32);
        for (cell, rows) in &kind.rows_by_cell {
            for (count, times) in counts[*cell as usize].iter_mut().zip(times) {
                *count += times * *rows as f32;
            }
        }
    }
    counts
}

/// Draws as many units as there are, with replacement, and hands each resample's cell counts to `emit`.
pub(super) fn draw(
    kinds: &[UnitKind],
    cells: usize,
    resamples: usize,
    rng: &mut ChaCha8Rng,
    mut emit: impl FnMut(Vec<f64>),
) {
    let mut urn = Urn::new(kinds);
    let mut drawn = vec![vec![0u32; kinds.len()]; LANES];
    for first in (0..resamples).step_by(LANES) {
        for times in &mut drawn {
            urn.resample(times, rng);
        }
        let counts = count_rows(kinds, &drawn, cells);
        for lane in 0..LANES.min(resamples - first) {
            emit(counts.iter().map(|lanes| f64::from(lanes[lane])).collect());
        }
    }
}
