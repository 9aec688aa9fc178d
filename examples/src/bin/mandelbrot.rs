//! The Mandelbrot set by Mariani-Silver subdivision, in a graph with all three launch modes.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use examples::views::{Views, require_whole};
use examples::{Outcome, say};
use fanout::Kernels;
use fanout::gpu::{Format, ImageDesc};
use fanout::graph::{Graph, GraphOptions, Input};
use fanout::kernel::Bytes;

fanout::include_structs!("mandelbrot.comp");

/// `LARGEST_SIZE` in `mandelbrot.glsl`.
const LARGEST_SQUARE: usize = 128;

/// Draws the Mandelbrot set.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Arguments {
    /// Where to write the picture.
    #[arg(long, value_name = "FILE.png", default_value = "mandelbrot.png")]
    out: PathBuf,
    /// The picture's width in pixels.
    #[arg(long, default_value_t = 1024, value_parser = value_parser!(u32).range(1..=4096))]
    width: u32,
    /// The picture's height in pixels.
    #[arg(long, default_value_t = 768, value_parser = value_parser!(u32).range(1..=4096))]
    height: u32,
    /// The real part of the picture's centre.
    #[arg(long, default_value_t = -0.7, value_parser = examples::text::finite)]
    real: f32,
    /// The imaginary part of the picture's centre.
    #[arg(long, default_value_t = 0.0, value_parser = examples::text::finite)]
    imaginary: f32,
    /// How much of the real axis the picture shows.
    #[arg(long, default_value_t = 3.2, value_parser = examples::text::positive)]
    span: f32,
    /// The iterations after which a point counts as inside the set.
    #[arg(long, default_value_t = 512, value_parser = value_parser!(u32).range(1..=16_384))]
    iterations: u32,
    /// Iterate every pixel in a plain kernel, for comparison.
    #[arg(long, conflicts_with = "Views")]
    brute_force: bool,
    #[command(flatten)]
    views: Views,
}

fn main() -> ExitCode {
    examples::run(|| mandelbrot(&Arguments::parse()))
}

fn mandelbrot(arguments: &Arguments) -> Outcome {
    let &Arguments {
        width,
        height,
        real,
        imaginary,
        span,
        iterations,
        ..
    } = arguments;
    let pixel_size = span / width as f32;
    let top_left = [
        real - span / 2.0,
        imaginary + pixel_size * height as f32 / 2.0,
    ];
    let view = View {
        top_left,
        pixels: [width, height],
        pixel_size,
        most_iterations: iterations,
    };

    let gpu = examples::gpu()?;
    say!("device: {}", gpu.name());
    let dwells = gpu.buffer::<u32>((width * height) as usize)?;
    let picture = gpu.image(&ImageDesc::new_2d(Format::R8G8B8A8_SRGB, width, height))?;
    let mut kernels = Kernels::new(&gpu, &fanout::include_shader!("mandelbrot_pixels.comp")?)?;
    kernels.set("View", Bytes(&view))?;
    kernels.set("dwells", &dwells)?;
    kernels.set("picture", &picture)?;
    let for_each_pixel = |name| {
        let kernel = kernels.find(name)?;
        gpu.run(|recorder| {
            kernels
                .dispatch(&kernel)
                .threads(recorder, [width, height, 1])
        })
    };

    if arguments.brute_force {
        for_each_pixel("BruteForce")?;
    } else {
        let options = GraphOptions {
            timing: arguments.views.timing(),
            ..Default::default()
        };
        let mut graph =
            Graph::with_options(&gpu, &fanout::include_shader!("mandelbrot.comp")?, options)?;
        graph.set("View", Bytes(&view))?;
        graph.set("dwells", &dwells)?;
        let rows = (0..height).step_by(LARGEST_SQUARE);
        let corners: Vec<_> = rows
            .flat_map(|y| (0..width).step_by(LARGEST_SQUARE).map(move |x| [x, y]))
            .collect();
        let report = graph.run(&gpu, &[Input::records("Start", &corners)])?;
        require_whole(&report)?;
        say!("{report}");
        arguments.views.write(&graph, &report)?;
    }

    for_each_pixel("Shade")?;
    examples::write_png(
        &arguments.out,
        width,
        height,
        &gpu.download_image::<[u8; 4]>(&picture)?,
    )?;
    say!("wrote {}", arguments.out.display());
    Ok(())
}
