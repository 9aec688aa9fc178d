//! Histograms of points, beside one atomic a point. A timed frame clears the grid and fills it.
//!
//! The items of a workload are its samples.

mod images;
mod ours;
mod peers;
mod points;

use std::time::Instant;

use fanout::histogram::{Axis, Column, Histogram2d, Samples};
use fanout::{Headless, Shader};

use crate::harness::{Bench, FANOUT, Outcome, PLAIN, expect_same_items};
use ours::Ours;
use peers::{Peer, Task};
use points::{Case, Distribution, Points, Prepared};

const SIDES: [usize; 6] = [16, 64, 128, 256, 1024, 4096];

struct Suite<'bench, 'a> {
    bench: &'bench mut Bench<'a>,
    count: usize,
    /// Made for the first workload that is selected.
    setup: Option<(Points, Shader)>,
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let mut suite = Suite {
        count: bench.size(1 << 27, 1 << 21),
        bench,
        setup: None,
    };
    suite.standard()?;
    suite.few_points()?;
    suite.other_points()?;
    suite.other_inputs()?;
    suite.weights()?;
    suite.host()?;
    images::run(bench)
}

impl Suite<'_, '_> {
    fn prepare(
        &mut self,
        group: &str,
        name: &str,
        case: Case,
    ) -> Outcome<Option<(Prepared, Shader)>> {
        if self.bench.workload(group, name).is_none() {
            return Ok(None);
        }
        let gpu = self.bench.gpu();
        let (points, shader) = match &mut self.setup {
            Some(setup) => setup,
            none => none.insert((Points::new(gpu, self.count)?, peers::compile()?)),
        };
        Ok(Some((points.prepare(gpu, case)?, shader.clone())))
    }

    /// Times `fanout` on the samples that `lay_out` makes, if it is given, and plain Vulkan on `task`.
    fn measure(
        &mut self,
        [group, name]: [&str; 2],
        case: Case,
        lay_out: Option<LayOut>,
        task: Option<Task>,
    ) -> Outcome {
        let Some((input, shader)) = self.prepare(group, name, case)? else {
            return Ok(());
        };
        let samples = lay_out
            .map(|lay_out| lay_out(self.bench.gpu(), &input))
            .transpose()?;
        let Some(mut workload) = self.bench.workload(group, name) else {
            return Ok(());
        };
        workload.set_items(input.case.count as u64);
        if let Some(samples) = samples {
            workload.measure(FANOUT, |gpu| Ours::of_case(gpu, &input, samples));
        }
        if let Some(task) = task {
            workload.measure(PLAIN, |gpu| Peer::new(gpu, &shader, &input, task));
        }
        Ok(())
    }

    fn beside_plain(&mut self, group: &str, name: &str, case: Case) -> Outcome {
        self.measure([group, name], case, Some(interleaved), Some(Task::Count))
    }

    fn standard(&mut self) -> Outcome {
        let case = Case::square(Distribution::Uniform, self.count, 2);
        self.measure(
            ["histogram limit", "read limit"],
            case,
            None,
            Some(Task::Read),
        )?;
        for side in SIDES {
            for distribution in Distribution::STANDARD {
                let name = format!("{side}x{side} {}", distribution.name());
                self.beside_plain(
                    "histogram",
                    &name,
                    Case::square(distribution, self.count, side),
                )?;
            }
        }
        Ok(())
    }

    fn few_points(&mut self) -> Outcome {
        for count in [1000, 30_000, 1_000_000] {
            for side in [16, 64, 256, 1024] {
                for distribution in [
                    Distribution::Uniform,
                    Distribution::Clustered,
                    Distribution::OneBin,
                ] {
                    let name = format!("{count} points {side}x{side} {}", distribution.name());
                    self.beside_plain(
                        "histogram few",
                        &name,
                        Case::square(distribution, count, side),
                    )?;
                }
            }
        }
        Ok(())
    }

    fn other_points(&mut self) -> Outcome {
        const GROUP: &str = "histogram wide";
        for side in [64, 256, 1024, 4096] {
            for distribution in [Distribution::Sorted, Distribution::OnEdges] {
                let name = format!("{side}x{side} {}", distribution.name());
                self.beside_plain(GROUP, &name, Case::square(distribution, self.count, side))?;
            }
        }
        for distribution in [Distribution::Uniform, Distribution::Clustered] {
            for bins @ [width, height] in [[100, 100], [500, 300], [1920, 1080]] {
                let name = format!("{width}x{height} {}", distribution.name());
                self.beside_plain(
                    GROUP,
                    &name,
                    Case {
                        bins,
                        ..Case::square(distribution, self.count, 0)
                    },
                )?;
            }
        }
        for share in [32, 8] {
            for side in [256, 1024, 4096] {
                let name = format!("1/{share} of the points {side}x{side}");
                self.beside_plain(
                    GROUP,
                    &name,
                    Case::square(Distribution::Uniform, self.count / share, side),
                )?;
            }
        }
        Ok(())
    }

    fn other_inputs(&mut self) -> Outcome {
        for side in [64, 1024] {
            let basic = Case::square(Distribution::Uniform, self.count, side);
            let on = |axis| Case {
                axis,
                ..basic.clone()
            };
            let squares =
                Vec::from_iter((0..=side).map(|index| (index as f64 / side as f64).powi(2)));
            for (name, case, lay_out) in [
                ("log axes", on(Axis::log(1e-3..1.0)), interleaved as LayOut),
                ("explicit edges", on(Axis::edges(squares)), interleaved),
                ("zoomed in", on(Axis::linear(0.375..0.625)), interleaved),
                ("count on the GPU", basic.clone(), counted_on_gpu),
                ("fields", basic.clone(), fields),
            ] {
                self.measure(
                    ["histogram inputs", &format!("{side}x{side} {name}")],
                    case,
                    Some(lay_out),
                    None,
                )?;
            }
        }
        Ok(())
    }

    fn weights(&mut self) -> Outcome {
        let task = self
            .bench
            .gpu()
            .capabilities()
            .features
            .float_atomics
            .then_some(Task::Weigh);
        // A CPU device binds too little for the largest grid's reference sums.
        let sides = self
            .bench
            .size(&[16, 64, 256, 1024, 4096][..], &[16, 64, 256, 1024]);
        for scale in [1.0, 1024.0] {
            for &side in sides {
                for distribution in Distribution::STANDARD {
                    let case = Case {
                        weight_scale: Some(scale),
                        ..Case::square(distribution, self.count, side)
                    };
                    let names = [
                        format!("histogram weights below {scale}"),
                        format!("{side}x{side} {}, weighted", distribution.name()),
                    ];
                    self.measure([&names[0], &names[1]], case, Some(interleaved), task)?;
                }
            }
        }
        Ok(())
    }

    /// Wall-clock times, on the host.
    fn host(&mut self) -> Outcome {
        const GROUP: &str = "histogram host";
        let gpu = self.bench.gpu();
        for side in [1024, 4096] {
            let names = ["upload", "readback"].map(|step| format!("{side}x{side} {step}"));
            let case = Case::square(Distribution::Uniform, self.count / 4, side);
            let Some((input, _)) = self.prepare(GROUP, &names.join(", "), case)? else {
                continue;
            };
            let points = gpu.download(&input.points)?;
            let mut histogram = Histogram2d::new(gpu, [side; 2])?;
            let mut times = [Vec::new(), Vec::new()];
            for _ in 0..5 {
                gpu.run(|rec| histogram.clear(rec, [0.0..1.0, 0.0..1.0]))?;
                let start = Instant::now();
                histogram.accumulate_host(gpu, &points[..])?;
                let uploaded = Instant::now();
                let counts = histogram.download(gpu)?;
                times[0].push(uploaded - start);
                times[1].push(uploaded.elapsed());
                expect_same_items("counts", counts.cells(), &input.counts)?;
            }
            for ((name, times), items) in names.iter().zip(times).zip([points.len(), side * side]) {
                if let Some(mut workload) = self.bench.workload(GROUP, name) {
                    workload.set_items(items as u64);
                    workload.add_times(FANOUT, times);
                }
            }
        }
        Ok(())
    }
}

type LayOut = fn(&Headless, &Prepared) -> Outcome<Samples<f32, 2>>;

fn interleaved(_: &Headless, input: &Prepared) -> Outcome<Samples<f32, 2>> {
    Ok(Samples::from(&input.points))
}

fn counted_on_gpu(gpu: &Headless, input: &Prepared) -> Outcome<Samples<f32, 2>> {
    Ok(Samples::from(&input.points).counted_by(&gpu.buffer_from(&[input.case.count as u32])?))
}

/// Two views of different lengths, which are loaded as any struct's fields are.
fn fields(_: &Headless, input: &Prepared) -> Outcome<Samples<f32, 2>> {
    let words = input.points.cast::<f32>()?;
    Ok(Samples::columns([
        Column::strided(&words, 0, 8),
        Column::strided(&words.slice(1..)?, 0, 8),
    ]))
}
