//! Every layout of samples in buffers and in the host's memory.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use fanout::Headless;
use fanout::histogram::{
    Axis, Column, Histogram1d, Histogram2d, HistogramOptions, HostSamples, Method, Samples,
};
use fanout::kernel::AppendBuffer;

use crate::{by, refill, scatter, support, tally, upload};

const SIDE: usize = 10;
const AXES: [std::ops::Range<f64>; 2] = [0.0..SIDE as f64, 0.0..SIDE as f64];

fn points(count: u32) -> Vec<[f32; 2]> {
    Vec::from_iter(
        (0..count)
            .map(scatter)
            .map(|random| [random % 100, random / 100 % 100].map(|value| value as f32 / 10.0)),
    )
}

fn expected(points: &[[f32; 2]]) -> Vec<u64> {
    tally(
        SIDE * SIDE,
        points.iter().map(|&[x, y]| y as usize * SIDE + x as usize),
    )
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Vertex {
    colour: u32,
    y: f32,
    normal: [f32; 2],
    x: f32,
}

#[test]
fn every_layout_gives_the_same_counts_also_past_one_binding() {
    let gpu =
        support::gpu_with(|builder| builder.lower(|device| device.limits.storage_range = 60_000));
    let points = points(20_011);
    for method in [Method::Direct, Method::Shared] {
        check_layouts(&gpu, &points, method);
    }
}

fn check_layouts(gpu: &Headless, points: &[[f32; 2]], method: Method) {
    let mut histogram = Histogram2d::with_options(gpu, [SIDE; 2], &by(method)).unwrap();
    let interleaved = gpu.buffer_from(points).unwrap();
    let columns = [0, 1].map(|dimension| upload(gpu, points.iter().map(|point| point[dimension])));
    let vertices = upload(
        gpu,
        points.iter().map(|&[x, y]| Vertex {
            colour: !0,
            y,
            normal: [f32::NAN; 2],
            x,
        }),
    );
    for samples in [
        Samples::from(&interleaved),
        Samples::columns(columns.each_ref()),
        Samples::columns(
            [offset_of!(Vertex, x), offset_of!(Vertex, y)]
                .map(|offset| Column::field(&vertices, offset)),
        ),
        Samples::columns([0, 4].map(|offset| Column::strided(&interleaved.bytes(), offset, 8))),
    ] {
        assert_eq!(
            refill(gpu, &mut histogram, AXES, &samples).cells(),
            expected(points)
        );
        for count in [0, 1, 9001] {
            let counter = upload(gpu, [count as u32]);
            for part in [
                samples.clone().count(count),
                samples.clone().counted_by(&counter),
            ] {
                assert_eq!(
                    refill(gpu, &mut histogram, AXES, part).cells(),
                    expected(&points[..count])
                );
            }
        }
    }
    for start in [1, 2, 37] {
        let counts = refill(
            gpu,
            &mut histogram,
            AXES,
            &interleaved.slice(start..).unwrap(),
        );
        assert_eq!(counts.cells(), expected(&points[start..]));
    }
}

#[test]
fn a_count_on_the_gpu_is_cut_to_the_buffer() {
    let gpu = support::gpu();
    let points = points(5000);
    let counters = upload(&gpu, [0, u32::MAX]);
    let samples =
        Samples::from(&gpu.buffer_from(&points).unwrap()).counted_by(&counters.slice(1..).unwrap());
    let counts = refill(
        &gpu,
        &mut Histogram2d::new(&gpu, [SIDE; 2]).unwrap(),
        AXES,
        samples,
    );
    assert_eq!(
        (counts.cells(), counts.outside()),
        (&expected(&points)[..], 0)
    );
}

#[test]
fn an_append_buffer_gives_only_what_it_holds() {
    let gpu = support::gpu();
    let buffer = AppendBuffer::new(&gpu, 50_000).unwrap();
    gpu.run(|rec| buffer.write(rec, &[[1.0f32, 1.0], [3.0, 5.0], [3.0, 1.0]]))
        .unwrap();
    let mut histogram = Histogram2d::new(&gpu, [2, 2]).unwrap();
    let counts = refill(
        &gpu,
        &mut histogram,
        [Axis::automatic(), Axis::automatic()],
        &buffer,
    );
    assert_eq!(
        (counts.cells(), counts.ranges()),
        (&[1, 1, 0, 1][..], [[1.0, 3.0], [1.0, 5.0]])
    );
    assert_eq!(counts.outside(), 0);
}

#[test]
fn host_samples_give_the_same_counts_in_either_layout() {
    let gpu = support::gpu();
    let points = points(3001);
    let columns =
        [0, 1].map(|dimension| Vec::from_iter(points.iter().map(|point| point[dimension])));
    let options = HistogramOptions {
        sums: true,
        ..HistogramOptions::default()
    };
    let mut histogram = Histogram2d::with_options(&gpu, [SIDE; 2], &options).unwrap();
    for samples in [
        HostSamples::interleaved(&points),
        HostSamples::columns([&columns[0], &columns[1]]),
    ] {
        let twos = vec![2.0; points.len()];
        histogram
            .clear_to_fit_host(&gpu, AXES, samples.weighted(&twos))
            .unwrap();
        histogram
            .accumulate_host(&gpu, samples.weighted(&twos))
            .unwrap();
        let counts = histogram.download(&gpu).unwrap();
        assert_eq!(counts.cells(), expected(&points));
        assert!(
            counts
                .sums()
                .unwrap()
                .iter()
                .zip(counts.cells())
                .all(|(&sum, &count)| sum == 2.0 * count as f64)
        );
    }
}

#[test]
fn host_samples_of_several_pieces_are_fitted_and_counted_whole() {
    let gpu = support::gpu();
    let mut values = vec![1.0f32; (4 << 20) + 3];
    values[0] = -2.0;
    values[4 << 20] = 2.0;
    let mut histogram = Histogram1d::new(&gpu, [2]).unwrap();
    histogram
        .clear_to_fit_host(&gpu, [Axis::automatic()], &values[..])
        .unwrap();
    histogram.accumulate_host(&gpu, &values[..]).unwrap();
    let counts = histogram.download(&gpu).unwrap();
    assert_eq!(
        (counts.cells(), counts.ranges()),
        (&[1, (4 << 20) + 2][..], [[-2.0, 2.0]])
    );
}
