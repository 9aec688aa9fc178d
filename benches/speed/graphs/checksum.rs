//! A problem whose whole answer is one word.

use fanout::gpu::{Buffer, Headless, Recorder};

use super::Problem;
use crate::harness::{Outcome, expect_equal};

pub struct Checksum {
    pub found: Buffer<u32>,
    pub expected: u32,
}

impl Problem for Checksum {
    fn clear(&self, rec: &mut Recorder) -> Outcome {
        Ok(rec.fill(&self.found, 0)?)
    }

    fn check(&self, gpu: &Headless) -> Outcome {
        expect_equal("checksum", gpu.download(&self.found)?[0], self.expected)
    }
}
