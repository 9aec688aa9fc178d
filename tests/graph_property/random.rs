//! Random choices that depend on the seed alone, so that a seed names the same graph everywhere.

use std::ops::RangeInclusive;

use crate::rules::hash;

pub struct Random(u32);

impl Random {
    pub fn new(seed: u32) -> Self {
        Self(hash(seed))
    }

    pub fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9);
        hash(self.0)
    }

    pub fn within(&mut self, range: RangeInclusive<u32>) -> u32 {
        range.start() + self.word() % (range.end() - range.start() + 1)
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.word() % 100 < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.word() as usize % choices.len()].clone()
    }
}
