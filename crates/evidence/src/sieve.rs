//! Rules out, at little cost, that some bytes share a long run with a known text.

/// The bytes that are compared at once, as one number.
const GRAM: usize = size_of::<u64>();
/// The table of hashes has two to the power of this many places.
const HASH_BITS: u32 = 12;
/// Multiplying by this odd number carries every byte of a gram into the highest bits.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

pub(crate) struct Sieve {
    /// Every stretch of the known texts that has a gram's length, in order of size.
    grams: Vec<u64>,
    /// Whether any gram has each hash. This spares most searches of `grams`.
    has_hash: Vec<bool>,
    /// Any run holds a whole gram that starts at a multiple of this.
    stride: usize,
}

fn grams_of(bytes: &[u8], stride: usize) -> impl Iterator<Item = u64> {
    let starts = (0..bytes.len()).step_by(stride);
    starts.map_while(|start| {
        bytes[start..]
            .first_chunk()
            .copied()
            .map(u64::from_le_bytes)
    })
}

fn hash(gram: u64) -> usize {
    (gram.wrapping_mul(SPREAD) >> (u64::BITS - HASH_BITS)) as usize
}

impl Sieve {
    /// Returns `None` if the runs are too short to be sieved.
    pub fn new(texts: &[&[u8]], run_length: usize) -> Option<Self> {
        let stride = run_length.checked_sub(GRAM)? + 1;
        let mut grams: Vec<u64> = texts.iter().flat_map(|text| grams_of(text, 1)).collect();
        grams.sort_unstable();
        let mut has_hash = vec![false; 1 << HASH_BITS];
        for gram in &grams {
            has_hash[hash(*gram)] = true;
        }
        Some(Self {
            grams,
            has_hash,
            stride,
        })
    }

    /// Whether it is certain that the bytes hold no run of a known text.
    pub fn rules_out(&self, bytes: &[u8]) -> bool {
        let is_known = |gram| self.has_hash[hash(gram)] && self.grams.binary_search(&gram).is_ok();
        !grams_of(bytes, self.stride).any(is_known)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_run_is_ruled_out_wherever_it_stands() {
        let text = b"abcdefghijklmnopqrstuvwxyz";
        for run_length in GRAM..text.len() {
            let sieve = Sieve::new(&[text], run_length).unwrap();
            assert!(sieve.rules_out(b"abcdefg-hijklmn-opqrstu-vwxyz"));
            for run in text.windows(run_length) {
                for padding in 0..2 * run_length {
                    assert!(!sieve.rules_out(&[&vec![b'-'; padding], run].concat()));
                }
            }
        }
    }
}
