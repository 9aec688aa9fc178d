//! A plain ash renderer that owns its device, with fanout as its guest.
//!
//! `fireworks` and `post` are what fanout does. `context` lends it the device, and `renderer` gives
//! it its place in the frame. The rest is what any Vulkan renderer has.
//!
//! `cargo run --release -p renderer --features window` opens the window.

#![cfg_attr(
    not(feature = "window"),
    expect(dead_code, reason = "some parts serve only the window")
)]

mod cleanup;
mod context;
mod draw;
mod fireworks;
mod post;
mod renderer;
#[cfg(feature = "window")]
mod swapchain;
mod target;
#[cfg(feature = "window")]
mod window;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use examples::{Outcome, say};

use context::Context;
use renderer::Renderer;

const OFFSCREEN_FRAMES: u64 = 120;
const OFFSCREEN_STEP_SECONDS: f32 = 1.0 / 30.0;

/// Fireworks in a window, or in a PNG.
#[derive(Parser)]
struct Arguments {
    /// Opens no window, and writes the last frame here.
    #[arg(long, value_name = "FILE.png")]
    out: Option<PathBuf>,
    /// Stops after this many frames [default: 120 with --out, otherwise never]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// The width in pixels.
    #[arg(long, default_value_t = 960, value_parser = clap::value_parser!(u32).range(1..=16384))]
    width: u32,
    /// The height in pixels.
    #[arg(long, default_value_t = 540, value_parser = clap::value_parser!(u32).range(1..=16384))]
    height: u32,
}

fn main() -> ExitCode {
    let Arguments {
        out,
        frames,
        width,
        height,
    } = Arguments::parse();
    examples::run(|| match out {
        Some(path) => render_to_file([width, height], frames.unwrap_or(OFFSCREEN_FRAMES), &path),
        #[cfg(feature = "window")]
        None => window::run([width, height], frames),
        #[cfg(not(feature = "window"))]
        None => Err(
            "this build has no window: pass --out FILE.png, or build with `--features window`"
                .into(),
        ),
    })
}

fn render_to_file(size: [u32; 2], frames: u64, path: &Path) -> Outcome {
    let mut renderer = Renderer::new(Context::new(None)?, size)?;
    for _ in 1..frames {
        renderer.wait_for_slot()?;
        renderer.draw(OFFSCREEN_STEP_SECONDS, None, |_, _| Ok(()))?;
    }
    renderer.wait_for_slot()?;
    let pixels = renderer.draw(OFFSCREEN_STEP_SECONDS, None, |recorder, picture| {
        recorder.read_image::<[u8; 4]>(picture)
    })?;
    renderer.wait_idle()?;
    examples::write_png(path, size[0], size[1], &pixels.get()?)?;
    print_statistics(&renderer);
    Ok(())
}

fn print_statistics(renderer: &Renderer) {
    say!(
        "{} frames on {}\n{}",
        renderer.frame,
        renderer.context.gpu.name(),
        renderer.statistics
    );
}
