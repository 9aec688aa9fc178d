//! Runs a graph whose nodes leave their results in `uint cells[]`.

use fanout::graph::{Graph, GraphOptions, Input, Memory, Report};
use fanout::{Headless, Result};

use crate::common::compile;

pub struct Probe<'a> {
    gpu: &'a Headless,
    pub graph: Graph,
}

impl<'a> Probe<'a> {
    pub fn new(gpu: &'a Headless, body: &str) -> Result<Self> {
        let shader = compile(&format!(
            "layout(std430) buffer Cells {{ uint cells[]; }};\n{body}"
        ));
        Ok(Self {
            gpu,
            graph: Graph::new(gpu, &shader)?,
        })
    }

    /// Runs a job on so many zeroed cells.
    pub fn run_with(
        &self,
        memory: Memory,
        cells: usize,
        inputs: &[Input<'_>],
    ) -> Result<(Vec<u32>, Report)> {
        let cells = self.gpu.buffer::<u32>(cells)?;
        let mut graph = self.graph.instance(GraphOptions {
            memory,
            ..GraphOptions::default()
        })?;
        graph.set("cells", &cells)?;
        let report = graph.run(self.gpu, inputs)?;
        Ok((self.gpu.download(&cells)?, report))
    }

    /// Runs a job at the default and at the least memory, which must agree. The report is the latter's.
    pub fn run(&self, cells: usize, inputs: &[Input<'_>]) -> Result<(Vec<u32>, Report)> {
        let (ample_cells, ample) = self.run_with(Memory::default(), cells, inputs)?;
        let (cells, report) = self.run_with(Memory::Minimum, cells, inputs)?;
        let difference = cells
            .iter()
            .zip(&ample_cells)
            .enumerate()
            .find(|(_, (least, ample))| least != ample);
        assert_eq!(
            difference, None,
            "a cell differs between the least and the default memory"
        );
        assert_eq!(report.outputs, ample.outputs);
        Ok((cells, report))
    }
}

/// The records `0..count`.
pub fn numbers(count: u32) -> Vec<u32> {
    (0..count).collect()
}

/// Names the first cell that differs, where a whole list would be too long to read.
#[track_caller]
pub fn assert_all(cells: &[u32], expected: u32) {
    let other = cells
        .iter()
        .enumerate()
        .find(|&(_, &cell)| cell != expected);
    assert_eq!(other, None, "every cell should be {expected}");
}
