//! Paints an image red with one kernel.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use examples::say;
use fanout::{Format, ImageDesc, Kernels};

const SIDE: u32 = 256;

/// Paints an image red with one kernel.
#[derive(Parser)]
struct Arguments {
    /// The PNG file to write
    #[arg(long, default_value = "hello.png")]
    out: PathBuf,
}

fn main() -> ExitCode {
    let Arguments { out } = Arguments::parse();
    examples::run(|| {
        let gpu = examples::gpu()?;
        let canvas = gpu.image(&ImageDesc::new_2d(Format::R8G8B8A8_SRGB, SIDE, SIDE))?;

        let mut kernels = Kernels::new(&gpu, &fanout::include_shader!("hello.comp")?)?;
        let paint = kernels.find("Paint")?;
        kernels.set("canvas", &canvas)?;
        kernels.set("colour", [1.0, 0.0, 0.0, 1.0])?;
        gpu.run(|recorder| kernels.dispatch(&paint).threads(recorder, canvas.extent()))?;

        let pixels = gpu.download_image::<[u8; 4]>(&canvas)?;
        examples::write_png(&out, SIDE, SIDE, &pixels)?;
        let red = pixels
            .iter()
            .filter(|&&pixel| pixel == [255, 0, 0, 255])
            .count();
        say!(
            "{} painted {red} red pixels into {}",
            gpu.name(),
            out.display()
        );
        Ok(())
    })
}
