use fanout::stats::{NodeCounters, Stats};

use crate::plain::Plain;
use crate::{cases, support};

const SHADER: &str = "
    #version 450
    #define FANOUT_STATS_BINDING set = 0, binding = 1
    #include <fanout/stats.glsl>
    layout(local_size_x = 16) in;
    void main() {
        stats_launch(1);
        stats_request_outputs(1, gl_LocalInvocationIndex % 8);
    }";

#[test]
fn a_pipeline_made_in_raw_vulkan_counts_through_the_exposed_buffer() {
    let gpu = support::gpu();
    let stats = Stats::new(&gpu, cases::layout()).unwrap();
    let shader = fanout::compile::source("host.comp", SHADER).unwrap();
    let unused = gpu.buffer::<u32>(1).unwrap();
    let mut plain = Plain::new(&gpu, &[unused.bytes(), stats.buffer().bytes()]).unwrap();
    let pipeline = plain.pipeline(&shader, "main", &[]).unwrap();

    let expected = NodeCounters {
        launches: 48,
        input_records: 48,
        output_records: 6 * (1 + 2 + 3 + 4 * 4),
        refused_outputs: 6 * (1 + 2 + 3),
        peak_requested_outputs: 7,
        ..NodeCounters::default()
    };
    for _ in 0..2 {
        let slot = gpu.run(|rec| {
            stats.begin(rec)?;
            plain
                .record(rec, |commands| commands.dispatch(pipeline, [3, 1, 1]))
                .unwrap();
            stats.read_back(rec)
        });
        let snapshot = stats.read(slot.unwrap().unwrap()).unwrap();
        assert_eq!(snapshot.node("Fan"), Some(&expected));
    }
}
