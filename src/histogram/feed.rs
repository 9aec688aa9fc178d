//! How the samples of one pass reach a kernel.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::grid::Grid;
use super::launch::Launch;
use super::sample::SampleType;
use super::shared_memory;
use super::source::{Strip, Texels, Window};
use crate::Result;
use crate::kernel::{Bytes, Dispatch, Kernel, Kernels, Raw, Variant};

/// Mirrors `glsl/histogram/job.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub(super) struct Job {
    pub sample_limit: u32,
    pub samples_before: u32,
    pub count_is_on_gpu: u32,
    pub cell_count: u32,
    pub first_words: [u32; 2],
    pub strides: [u32; 2],
    pub region_origin: [u32; 2],
    pub region_size: [u32; 2],
    pub block_capacity: u32,
    pub tile_count: u32,
    pub cell_factor: u32,
    pub line_factor: u32,
    pub unshuffle_factor: u32,
    pub band_start: u32,
    pub band_cells: u32,
    pub first_weight_word: u32,
    pub weight_stride: u32,
}

/// The samples of one pass, as a kernel that includes `sources.glsl` takes them.
#[derive(Clone)]
pub(super) struct Feed<'a> {
    pub input: Input<'a>,
    pub job: Job,
    pub sample_type: u32,
    pub dimensions: u32,
    pub searches: bool,
    pub may_carry: bool,
}

#[derive(Clone)]
pub(super) enum Input<'a> {
    Packed(Window),
    Strided([Window; 2]),
    Image(&'a Texels, SampleType),
}

impl<'a> Feed<'a> {
    pub fn of_columns(
        grid: &Grid,
        columns: &[Strip],
        range: &Range<usize>,
        mut job: Job,
    ) -> Result<Self> {
        let limits = grid.gpu.capabilities().limits;
        let packed = Strip::packed_window(columns, range, &limits)?;
        let input = if let Some(window) = packed {
            job.first_words = [window.first_word, window.first_word + 1];
            job.strides = [window.stride_words; 2];
            Input::Packed(window)
        } else {
            let windows = [
                columns[0].window(range, &limits)?,
                columns[columns.len() - 1].window(range, &limits)?,
            ];
            job.first_words = windows.each_ref().map(|window| window.first_word);
            job.strides = windows.each_ref().map(|window| window.stride_words);
            Input::Strided(windows)
        };
        Ok(Self {
            input,
            job,
            sample_type: grid.sample_type as u32,
            dimensions: columns.len() as u32,
            searches: false,
            may_carry: true,
        })
    }

    /// Whole rows of the region, from `range` of its texels.
    pub fn of_texels(grid: &Grid, texels: &'a Texels, range: &Range<usize>, mut job: Job) -> Self {
        let width = texels.size[0] as usize;
        let rows = range.len() / width;
        job.region_origin = [
            texels.origin[0],
            texels.origin[1] + (range.start / width) as u32,
        ];
        job.region_size = [width as u32, rows as u32];
        job.sample_limit = (width * rows.next_multiple_of(grid.batch())) as u32;
        let input = Input::Image(texels, grid.sample_type);
        Self {
            input,
            job,
            sample_type: grid.sample_type as u32,
            dimensions: texels.channels.len() as u32,
            searches: false,
            may_carry: true,
        }
    }

    /// The same samples for a `Strided` kernel.
    pub fn unpacked(&self) -> Self {
        let input = match &self.input {
            Input::Packed(window) => Input::Strided([window.clone(), window.clone()]),
            other => other.clone(),
        };
        Self { input, ..*self }
    }

    pub fn samples(&self) -> usize {
        self.job.sample_limit as usize
    }

    pub fn entry(&self) -> &'static str {
        match self.input {
            Input::Packed(_) => "Packed",
            Input::Strided(_) => "Strided",
            Input::Image(_, SampleType::F32) => "FloatImage",
            Input::Image(_, SampleType::I32) => "IntImage",
            Input::Image(_, SampleType::U32) => "UintImage",
        }
    }

    fn typed<'k>(&self, variant: Variant<'k>) -> Variant<'k> {
        variant
            .constant("SAMPLE_TYPE", self.sample_type)
            .constant("DIMENSIONS", self.dimensions)
    }

    pub fn variant<'k>(&self, grid: &Grid, kernels: &'k Kernels, launch: &Launch) -> Variant<'k> {
        let variant = self.typed(grid.batched_variant(kernels, self.entry(), launch));
        let Input::Image(texels, _) = self.input else {
            return variant;
        };
        variant
            .constant("X_CHANNEL", texels.channels[0] as u32)
            .constant(
                "Y_CHANNEL",
                texels.channels[texels.channels.len() - 1] as u32,
            )
            .constant("MASKED", texels.mask.is_some())
    }

    /// As [`variant`](Self::variant), for a kernel that also includes `locate.glsl`.
    pub fn locating_variant<'k>(
        &self,
        grid: &Grid,
        kernels: &'k Kernels,
        launch: &Launch,
    ) -> Variant<'k> {
        self.variant(grid, kernels, launch)
            .constant("EXPECTS_SEARCH", self.searches)
    }

    /// Begins to find a kernel that includes `singly.glsl`.
    pub fn singly_variant<'k>(
        &self,
        grid: &Grid,
        kernels: &'k Kernels,
        entry: &str,
        launch: &Launch,
    ) -> Variant<'k> {
        self.typed(grid.variant(kernels, entry, launch.group_size))
            .constant("STRETCH", launch.batch as u32)
            .constant("MAY_CARRY", self.may_carry)
    }

    /// Specializes a kernel that includes `totals.glsl`, and takes `other_bytes` of shared memory.
    pub fn adding<'k>(&self, grid: &Grid, variant: Variant<'k>, other_bytes: usize) -> Variant<'k> {
        let cache_slots = shared_memory::cell_cache_slots(grid.gpu.capabilities(), other_bytes);
        variant
            .constant("MAY_CARRY", self.may_carry)
            .constant("CACHE_SLOTS", cache_slots as u32)
    }

    pub fn dispatch<'k>(
        &'k self,
        grid: &'k Grid,
        kernels: &'k Kernels,
        kernel: &'k Kernel,
    ) -> Dispatch<'k> {
        let dispatch = grid.dispatch(kernels, kernel).with("Job", Bytes(&self.job));
        match &self.input {
            Input::Packed(window) => dispatch
                .with("x_words", Raw(&window.bytes))
                .with("quads", Raw(&window.bytes)),
            Input::Strided([x, y]) => dispatch
                .with("x_words", Raw(&x.bytes))
                .with("y_words", Raw(&y.bytes)),
            Input::Image(texels, _) => dispatch
                .with("image", &texels.image)
                .with("mask", texels.mask.as_ref().unwrap_or(&texels.image)),
        }
    }

    /// As [`dispatch`](Self::dispatch), for a kernel that includes `singly.glsl`.
    pub fn dispatch_singly<'k>(
        &'k self,
        grid: &'k Grid,
        kernels: &'k Kernels,
        kernel: &'k Kernel,
    ) -> Dispatch<'k> {
        let dispatch = self.dispatch(grid, kernels, kernel);
        match &self.input {
            Input::Packed(window) => dispatch.with("pairs", Raw(&window.bytes)),
            Input::Strided(_) | Input::Image(..) => dispatch,
        }
    }

    pub fn groups(&self, launch: &Launch) -> [u32; 3] {
        [launch.groups(self.samples()) as u32, 1, 1]
    }
}
