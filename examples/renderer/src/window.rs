//! The window and its events.

use std::time::Instant;

use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

use crate::context::Context;
use crate::renderer::Renderer;
use crate::swapchain::Swapchain;
use crate::{Outcome, print_statistics};

/// A longer pause slows the fireworks down instead of making them jump.
const LONGEST_STEP_SECONDS: f32 = 0.1;
const FRAMES_BETWEEN_TITLES: u64 = 30;

/// Shows the fireworks until the window is closed, or for `frames` frames.
pub fn run(size: [u32; 2], frames: Option<u64>) -> Outcome {
    let events = EventLoop::new()
        .map_err(|_| "no display was found; pass --out FILE.png to render without one")?;
    let mut app = App {
        size,
        frames,
        shown: None,
        outcome: Ok(()),
    };
    events.run_app(&mut app)?;
    app.outcome
}

struct App {
    size: [u32; 2],
    frames: Option<u64>,
    shown: Option<Shown>,
    outcome: Outcome,
}

/// The fields are in the order in which they must be dropped.
struct Shown {
    swapchain: Option<Swapchain>,
    renderer: Renderer,
    window: Window,
    is_stale: bool,
    last_frame: Instant,
}

impl Shown {
    fn new(events: &ActiveEventLoop, size: [u32; 2]) -> Outcome<Self> {
        let window = events.create_window(
            Window::default_attributes()
                .with_title("fanout")
                .with_inner_size(PhysicalSize::<u32>::from(size)),
        )?;
        let renderer = Renderer::new(Context::new(Some(&window))?, size)?;
        window.request_redraw();
        Ok(Self {
            swapchain: None,
            renderer,
            window,
            is_stale: true,
            last_frame: Instant::now(),
        })
    }

    fn redraw(&mut self) -> Outcome {
        if self.is_stale {
            self.renderer.wait_idle()?;
            self.swapchain = None;
            self.swapchain =
                Swapchain::new(&self.renderer.context, self.window.inner_size().into())?;
            self.swapchain
                .as_ref()
                .map_or(Ok(()), |swapchain| self.renderer.resize(swapchain.size))?;
        }
        // A window with no area rests until it is resized.
        let Some(swapchain) = &self.swapchain else {
            return Ok(());
        };
        let seconds = std::mem::replace(&mut self.last_frame, Instant::now())
            .elapsed()
            .as_secs_f32();
        self.is_stale = !swapchain.show(&mut self.renderer, seconds.min(LONGEST_STEP_SECONDS))?;
        if self.renderer.frame.is_multiple_of(FRAMES_BETWEEN_TITLES) {
            let sparks = self
                .renderer
                .statistics
                .node("Spark")
                .map_or(0, |spark| spark.launches);
            self.window
                .set_title(&format!("fanout: {sparks} sparks so far"));
        }
        self.window.request_redraw();
        Ok(())
    }
}

impl App {
    fn fail(&mut self, events: &ActiveEventLoop, outcome: Outcome) {
        if outcome.is_err() && self.outcome.is_ok() {
            self.outcome = outcome;
            events.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.shown.is_none() {
            let outcome = Shown::new(events, self.size).map(|shown| self.shown = Some(shown));
            self.fail(events, outcome);
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(shown) = self.shown.as_mut().filter(|_| !events.exiting()) else {
            return;
        };
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::Resized(_) => {
                shown.is_stale = true;
                shown.window.request_redraw();
            }
            WindowEvent::RedrawRequested if Some(shown.renderer.frame) == self.frames => {
                events.exit()
            }
            WindowEvent::RedrawRequested => {
                let outcome = shown.redraw();
                self.fail(events, outcome);
            }
            _ => {}
        }
    }

    fn exiting(&mut self, events: &ActiveEventLoop) {
        if let Some(mut shown) = self.shown.take() {
            let outcome = shown.renderer.wait_idle();
            print_statistics(&shown.renderer);
            self.fail(events, outcome);
        }
    }
}
