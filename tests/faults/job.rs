//! The main job in small: a graph makes points, a histogram bins them, and a kernel shades a picture.

use std::sync::LazyLock;

use fanout::gpu::{Pending, SamplerDesc, Timestamp};
use fanout::graph::{Graph, Input};
use fanout::histogram::Histogram2d;
use fanout::{
    AppendBuffer, Format, Gpu, Image, ImageDesc, Kernel, Kernels, Recorder, Result, Shader,
};

const POINTS: u32 = 40;
const GAIN: u32 = 10;

static GRAPH: LazyLock<Shader> =
    LazyLock::new(|| compiled("points.comp", include_str!("shaders/points.comp")));
static SHADE: LazyLock<Shader> =
    LazyLock::new(|| compiled("shade.comp", include_str!("shaders/shade.comp")));

pub fn compiled(name: &str, text: &str) -> Shader {
    fanout::compile::source(name, text).unwrap_or_else(|error| panic!("{error}"))
}

pub struct Job {
    graph: Graph,
    points: AppendBuffer<[f32; 2]>,
    histogram: Histogram2d,
    kernels: Kernels,
    shade: Kernel,
    picture: Image,
}

pub struct Results {
    pub picture: Pending<u32>,
    times: [Timestamp; 2],
}

impl Job {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let points = AppendBuffer::new(gpu, 64)?;
        let histogram = Histogram2d::new(gpu, [4, 4])?;

        let desc = ImageDesc::new_2d(Format::R32_UINT, 4, 4);
        let (background, picture) = (gpu.image(&desc)?, gpu.image(&desc.name("picture"))?);
        let mut kernels = Kernels::new(gpu, &SHADE)?;
        kernels.set("counts", histogram.counts())?;
        kernels.set("gain", GAIN)?;
        kernels.set(
            "background",
            (&background, &gpu.sampler(SamplerDesc::NEAREST)?),
        )?;
        kernels.set("picture", &picture)?;
        let shade = kernels.find("Shade")?;

        // The slowest part to make comes last, as tests try this again after each injected fault.
        let mut graph = Graph::new(gpu, &GRAPH)?;
        graph.set("points", &points)?;
        Ok(Self {
            shade,
            graph,
            points,
            histogram,
            kernels,
            picture,
        })
    }

    pub fn record(&mut self, recorder: &mut Recorder) -> Result<Results> {
        let start = recorder.timestamp()?;
        self.points.reset(recorder)?;
        self.graph
            .record_frame(recorder, &[Input::records("Split", &[[0, POINTS]])])?;
        self.histogram.clear(recorder, [0.0..4.0, 0.0..4.0])?;
        self.histogram.accumulate(recorder, &self.points)?;
        self.kernels
            .dispatch(&self.shade)
            .groups(recorder, [1, 1, 1])?;
        Ok(Results {
            picture: recorder.read_image(&self.picture)?,
            times: [start, recorder.timestamp()?],
        })
    }

    /// The picture that the job must give.
    pub fn picture() -> [u32; 16] {
        let mut picture = [0; 16];
        (0..POINTS as usize).for_each(|number| picture[number % 16] += GAIN);
        picture
    }

    /// Checks the picture and the statistics of a frame that is done.
    pub fn check(&mut self, results: &Results) -> Result<()> {
        assert_eq!(results.picture.get()?, Self::picture());
        assert!(!results.times[1].since(&results.times[0])?.is_zero());

        // Earlier frames may have left reports, and later frames may have finished too.
        let frame = results.picture.frame().number();
        let mut report = self.graph.poll()?.expect("a report");
        while report.frame < frame {
            report = self.graph.poll()?.expect("the frame's report");
        }
        assert_eq!(report.frame, frame);
        let launches = |node| {
            report
                .statistics
                .node(node)
                .map(|counters| counters.launches)
        };
        assert_eq!(
            (launches("Split"), launches("Plot")),
            (Some((2 * POINTS - 1).into()), Some(POINTS.into()))
        );
        Ok(())
    }
}
