//! A histogram without its types: its memory, and the commands that clear it and set its axes.

use super::launch;
use super::plan::{self, Plan};
use super::sample::SampleType;
use super::state::{AxisRequest, AxisRoom};
use super::weights::{Band, Planes};
use super::{Axis, HistogramError, HistogramOptions, MAX_CELLS, Method};
use crate::Result;
use crate::gpu::{Buffer, BufferOptions, Gpu, Recorder};
use crate::kernel::{Bytes, Dispatch, Kernel, Kernels, Raw, Variant};

/// The kernels of one file of `glsl/histogram`.
macro_rules! library {
    ($grid:expr, $path:literal) => {
        crate::kernel::Kernels::library(&$grid.gpu, $path, || crate::include_shader!($path))
    };
}
pub(super) use library;

/// Starts the high words at an offset that every device can bind.
const PLANE_GRAIN: usize = 64;
/// Mirrors `QUADS_PER_INVOCATION` in `glsl/histogram/set_axes.comp`.
const CLEARED_WORDS_PER_INVOCATION: usize = 16;
const LEAST_SCRATCH_WORDS: usize = 1 << 18;

pub(super) struct Grid {
    pub gpu: Gpu,
    pub sample_type: SampleType,
    pub rooms: Vec<AxisRoom>,
    pub cells: usize,
    /// The low words of the counts, padded, and then the high words.
    pub counts: Buffer<u32>,
    pub state: Buffer<u32>,
    pub planes: Planes,
    pub bands: Vec<Band>,
    pub method: Option<Method>,
    pub scratch_budget_words: usize,
    scratch: Option<Buffer<u32>>,
    /// The axes of the last clear; none before the first.
    pub axes: Vec<Axis>,
    /// The GPU keeps this too, which shows whether the last clear ran.
    pub clear_serial: u32,
    /// At least the samples given since the last clear.
    pub most_samples: u64,
    pub is_fed_by_shaders: bool,
    /// Whether high words may be left from before the last clear, which may have been abandoned.
    may_have_carried_before: bool,
}

impl Grid {
    pub fn new(
        gpu: &Gpu,
        bins: &[usize],
        sample_type: SampleType,
        options: &HistogramOptions,
    ) -> Result<Self> {
        let cells = count_cells(bins)?;
        let least = ((cells + LEAST_SCRATCH_WORDS) * size_of::<u32>()) as u64;
        if options.scratch_bytes < least {
            return Err(HistogramError::ScratchTooSmall {
                bytes: options.scratch_bytes,
                least,
            }
            .into());
        }
        let scratch_budget_words =
            usize::try_from(options.scratch_bytes).unwrap_or(usize::MAX) / size_of::<u32>();
        if let Some(method) = options.method {
            // Weighted samples leave the partition half of the scratch memory.
            Plan::of(method, gpu.capabilities(), cells, scratch_budget_words / 2)
                .ok_or(HistogramError::MethodUnavailable { method, cells })?;
        }

        let (rooms, state_words) = AxisRoom::lay_out(bins);
        let planes = Planes::new(options);
        let named = |name| BufferOptions {
            name,
            ..BufferOptions::default()
        };
        Ok(Self {
            gpu: gpu.clone(),
            sample_type,
            rooms,
            cells,
            counts: gpu.buffer_with(
                2 * cells.next_multiple_of(PLANE_GRAIN),
                &named("histogram counts"),
            )?,
            state: gpu.buffer_with(state_words, &named("histogram state"))?,
            bands: planes.allocate(gpu, cells)?,
            planes,
            method: options.method,
            scratch_budget_words,
            scratch: None,
            axes: Vec::new(),
            clear_serial: 0,
            most_samples: 0,
            is_fed_by_shaders: false,
            may_have_carried_before: false,
        })
    }

    fn plane_words(&self) -> usize {
        self.counts.len() / 2
    }

    /// The low and the high words of the counts.
    pub fn count_planes(&self) -> Result<(Buffer<u32>, Buffer<u32>)> {
        let high_start = self.plane_words();
        Ok((
            self.counts.slice(..self.cells)?,
            self.counts.slice(high_start..high_start + self.cells)?,
        ))
    }

    /// Whether a count may pass 32 bits, once `more` samples are added.
    pub fn may_carry(&self, more: usize) -> bool {
        self.is_fed_by_shaders || self.most_samples.saturating_add(more as u64) > u32::MAX.into()
    }

    fn may_ever_have_carried(&self) -> bool {
        self.may_have_carried_before || self.may_carry(0)
    }

    fn clears_by_kernel(&self) -> bool {
        plan::clears_by_kernel(self.gpu.capabilities(), self.cells)
    }

    pub fn check_cleared(&self) -> Result<(), HistogramError> {
        if self.axes.is_empty() {
            Err(HistogramError::NotCleared)
        } else {
            Ok(())
        }
    }

    /// Memory that lasts for one call, of at most the budget. It grows by doubling and is kept.
    pub fn scratch(&mut self, words: usize) -> Result<Buffer<u32>> {
        let buffer = match &self.scratch {
            Some(buffer) if buffer.len() >= words => buffer,
            _ => {
                let options = BufferOptions {
                    name: "histogram scratch",
                    zeroed: false,
                    ..BufferOptions::default()
                };
                let capacity = words.next_power_of_two().min(self.scratch_budget_words);
                self.scratch
                    .insert(self.gpu.buffer_with(capacity, &options)?)
            }
        };
        buffer.slice(..words)
    }

    /// Begins to find a kernel that includes `common.glsl`.
    pub fn variant<'a>(&self, kernels: &'a Kernels, entry: &str, group_size: usize) -> Variant<'a> {
        let loops_are_capped = self.gpu.capabilities().loops_are_capped;
        kernels
            .variant(entry)
            .constant_id(0, group_size as u32)
            .constant("LOOPS_ARE_CAPPED", loops_are_capped)
    }

    /// Begins a dispatch of such a kernel on this histogram.
    pub fn dispatch<'a>(&'a self, kernels: &'a Kernels, kernel: &'a Kernel) -> Dispatch<'a> {
        kernels
            .dispatch(kernel)
            .with("counts", &self.counts)
            .with("fanout_state_of_counts", &self.state)
    }

    /// Empties the histogram and gives it checked axes.
    pub fn clear(&mut self, recorder: &mut Recorder, axes: Vec<Axis>) -> Result<()> {
        let clear_serial = self.clear_serial.wrapping_add(1).max(1);
        recorder.labelled("clear histogram", |recorder| {
            for band in &self.bands {
                recorder.fill(&band.words, 0)?;
            }
            if !self.clears_by_kernel() {
                let planes = if self.may_ever_have_carried() { 2 } else { 1 };
                recorder.fill(&self.counts.slice(..planes * self.plane_words())?, 0)?;
            }
            self.set_axes(recorder, &axes, Some(clear_serial))
        })?;
        self.may_have_carried_before = self.may_ever_have_carried();
        (self.axes, self.clear_serial, self.most_samples) = (axes, clear_serial, 0);
        Ok(())
    }

    /// Has later samples binned by these checked axes. With a serial, also zeroes the counts.
    pub fn set_axes(
        &self,
        recorder: &mut Recorder,
        axes: &[Axis],
        clear_serial: Option<u32>,
    ) -> Result<()> {
        let mut requests = [AxisRequest::default(); 2];
        let mut linear_edges: usize = 0;
        for ((axis, room), request) in axes.iter().zip(&self.rooms).zip(&mut requests) {
            let table;
            (*request, table) = room.request(axis, self.sample_type);
            if axis.is_listed() {
                recorder.write(
                    &self
                        .state
                        .slice(room.first_word()..room.first_word() + table.len())?,
                    &table,
                )?;
            } else {
                linear_edges += room.bins + 1;
            }
        }
        requests[0].clear_serial = clear_serial.unwrap_or(0);
        let cleared_words = clear_serial
            .filter(|_| self.clears_by_kernel())
            .map_or(0, |_| self.plane_words());
        let group_size = launch::edge_group_size(self.gpu.capabilities());
        let groups = 1
            + linear_edges.div_ceil(group_size)
            + cleared_words.div_ceil(group_size * CLEARED_WORDS_PER_INVOCATION);
        let kernels = library!(self, "histogram/set_axes.comp")?;
        let kernel = self
            .variant(&kernels, "main", group_size)
            .constant("CLEARS_COUNTS", self.clears_by_kernel())
            .constant("FITS_AXES", axes.iter().any(Axis::is_automatic))
            .constant("SAMPLE_TYPE", self.sample_type as u32)
            .find()?;
        self.dispatch(&kernels, &kernel)
            .with("x_request", Bytes(&requests[0]))
            .with("y_request", Bytes(&requests[1]))
            .with("count_quads", Raw(&self.counts))
            .groups(recorder, [groups as u32, 1, 1])
    }
}

pub(super) fn count_cells(bins: &[usize]) -> Result<usize, HistogramError> {
    let cells = bins
        .iter()
        .try_fold(1usize, |cells, &bins| cells.checked_mul(bins));
    cells
        .filter(|cells| (1..=MAX_CELLS).contains(cells))
        .ok_or_else(|| HistogramError::Bins {
            bins: bins.to_vec(),
        })
}
