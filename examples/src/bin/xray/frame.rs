//! The frame that makes the picture: graph, histogram and shading, with no readback between them.

use std::mem::offset_of;
use std::time::{Duration, Instant};

use examples::Outcome;
use fanout::gpu::{Buffer, Format, ImageDesc};
use fanout::graph::{Graph, GraphOptions, Input, Memory, Report, Timing};
use fanout::histogram::{Axis, Column, Histogram2d, HistogramOptions, Quantity, Samples, Scaling};
use fanout::{AppendBuffer, Headless, Kernels};
use glam::UVec2;

use crate::plan::Plan;
use crate::{Piece, Point};

/// A queue holds one level of the recursion, the next, and the room that launches under way have reserved.
const QUEUE_PLACES_PER_PIECE: usize = 4;

pub struct Rendering {
    /// In sRGB, row by row.
    pub pixels: Vec<[u8; 4]>,
    /// Of all batches together.
    pub report: Report,
    pub graph: Graph,
    /// The surface that the histograms hold, in square cells.
    pub area: f64,
    /// From the start of recording until the GPU was done.
    pub time: Duration,
}

/// One of the points' two weights, summed for each cell.
struct Layer {
    histogram: Histogram2d,
    samples: Samples<f32, 2>,
    areas: Buffer<f32>,
}

impl Layer {
    fn new(
        gpu: &Headless,
        cells: UVec2,
        points: &AppendBuffer<Point>,
        weight_offset: usize,
    ) -> fanout::Result<Self> {
        let bins = cells.to_array().map(|length| length as usize);
        let column = |offset| Column::<f32>::field(points.items(), offset);
        let positions = Samples::columns(
            [0, size_of::<f32>()].map(|axis| column(offset_of!(Point, position) + axis)),
        );
        Ok(Self {
            histogram: Histogram2d::with_options(
                gpu,
                bins,
                &HistogramOptions {
                    sums: true,
                    ..Default::default()
                },
            )?,
            samples: positions
                .counted_by(points.counter())
                .weighted(column(weight_offset)),
            areas: gpu.buffer(bins[0] * bins[1])?,
        })
    }
}

pub fn render(gpu: &Headless, plan: &Plan, size: UVec2, timing: Timing) -> Outcome<Rendering> {
    let points = AppendBuffer::<Point>::new(gpu, plan.most_points())?;
    let mut graph = load_graph(gpu, plan, timing)?;
    graph.set("points", &points)?;
    let mut layers = [
        Layer::new(gpu, plan.cells, &points, offset_of!(Point, near_area))?,
        Layer::new(gpu, plan.cells, &points, offset_of!(Point, far_area))?,
    ];

    let picture = gpu.image(&ImageDesc::new_2d(Format::R8G8B8A8_SRGB, size.x, size.y))?;
    let mut kernels = Kernels::new(gpu, &fanout::include_shader!("xray_shade.comp")?)?;
    kernels.set("near_areas", &layers[0].areas)?;
    kernels.set("far_areas", &layers[1].areas)?;
    kernels.set("Exposure", &gpu.buffer::<u32>(2)?)?;
    kernels.set("picture", &picture)?;
    kernels.set("cells", plan.cells.to_array())?;
    let (meter, shade) = (kernels.find("Meter")?, kernels.find("Shade")?);

    let start = Instant::now();
    let mut counts = Vec::new();
    let pixels = gpu.run(|recorder| {
        for layer in &mut layers {
            layer.histogram.clear(
                recorder,
                plan.cells
                    .to_array()
                    .map(|length| Axis::linear(0.0..f64::from(length))),
            )?;
        }
        for batch in &plan.batches {
            points.reset(recorder)?;
            graph.set(
                "triangles",
                &gpu.buffer_from(&plan.triangles[batch.triangles.clone()])?,
            )?;
            graph.record_frame(recorder, &[Input::records("Split", &plan.pieces(batch))])?;
            for layer in &mut layers {
                layer.histogram.accumulate(recorder, &layer.samples)?;
            }
            counts.push(points.read_count(recorder)?);
        }
        for layer in &mut layers {
            layer
                .histogram
                .scale(recorder, Quantity::Sum, Scaling::Unscaled, &layer.areas)?;
        }
        kernels
            .dispatch(&meter)
            .threads(recorder, plan.cells.extend(1).into())?;
        kernels
            .dispatch(&shade)
            .threads(recorder, size.extend(1).into())?;
        recorder.read_image(&picture)
    })?;
    let time = start.elapsed();

    let mut report = graph.poll()?.ok_or("the graph gave no report")?;
    while let Some(later) = graph.poll()? {
        report.accumulate(later)?;
    }
    examples::views::require_whole(&report)?;
    for count in counts {
        let lost = count.get()?.overflows;
        if lost > 0 {
            return Err(format!("{lost} points did not fit their buffer").into());
        }
    }
    let mut area = 0.0;
    for layer in &layers {
        area += gpu
            .download(&layer.areas)?
            .into_iter()
            .map(f64::from)
            .sum::<f64>();
    }
    Ok(Rendering {
        pixels: pixels.get()?,
        report,
        graph,
        area,
        time,
    })
}

/// The graph, with queues for the largest batch from the start: it has no later frame to grow in.
///
/// `Graph::memory_for_one_submission` knows only the declared limits, which allow 4¹⁶ pieces a
/// triangle. The plan knows how many there can really be.
fn load_graph(gpu: &Headless, plan: &Plan, timing: Timing) -> fanout::Result<Graph> {
    let shader = fanout::include_shader!("xray.comp")?;
    let to_run = Graph::memory_needs(gpu.capabilities(), &shader)?.recommended;
    let to_hold = (plan.most_points() * QUEUE_PLACES_PER_PIECE * size_of::<Piece>()) as u64;
    let memory =
        Memory::Fixed((to_run + to_hold).min(gpu.capabilities().limits.storage_range.into()));
    Graph::with_options(
        gpu,
        &shader,
        GraphOptions {
            memory,
            timing,
            reports_in_flight: plan.batches.len(),
            ..Default::default()
        },
    )
}
