//! The glue that puts a record in a queue: at once, or by way of the stage that `stage.glsl` describes.

use super::glue::{Glue, records};
use super::large_records::{has_large_records, store};
use crate::shader::graph::layout::NONE;
use crate::shader::graph::plan::Queue;

/// The shared memory of a stage for each invocation, which a full compute unit has to spare, and in all.
const STAGE_BYTES_AN_INVOCATION: u32 = 40;
const MOST_STAGE_BYTES: u32 = 4096;
/// A stage with fewer spots saves too little.
const FEWEST_SPOTS: u32 = 8;
/// A staged record's tag and groups.
const MARK_BYTES: u32 = 8;

impl Glue<'_> {
    /// The queue of each outlet.
    fn outlet_queues(&self) -> impl Iterator<Item = &Queue> {
        let outlets = self.consumer.outlets.iter();
        outlets.map(|outlet| &self.context.plan.queues[outlet.queue])
    }

    /// The spots for each outlet, if the kernel has a stage. A node's own shared variables may need all
    /// the memory that the device has.
    pub(super) fn stage_spots(&self) -> Option<u32> {
        let invocations: u32 = self.root().launch.size()?.iter().product();
        let spot_bytes: u64 = self
            .outlet_queues()
            .map(|queue| {
                4 * u64::from(self.graph.ports[queue.port].place_words()) + u64::from(MARK_BYTES)
            })
            .sum();
        let bytes = invocations
            .saturating_mul(STAGE_BYTES_AN_INVOCATION)
            .min(MOST_STAGE_BYTES);
        let spots = u64::from(bytes).checked_div(spot_bytes)? as u32;
        let is_alone = !self.context.code[self.consumer.roots[0]].uses_shared_memory;
        let is_by_value = |queue: &Queue| !has_large_records(&self.graph.ports[queue.port]);
        (is_alone && spots >= FEWEST_SPOTS && self.outlet_queues().all(is_by_value))
            .then_some(spots)
    }

    /// The stage's arrays, and `fanout_move_staged`.
    pub(super) fn stage(&self) -> String {
        if self.stage_spots().is_none() {
            return String::new();
        }
        let (mut arrays, mut moves) = (String::new(), String::new());
        for (outlet, queue) in self.outlet_queues().enumerate() {
            let record = self.record_type(queue.port);
            arrays += &format!("shared {record} fanout_stage_{outlet}[FANOUT_STAGE];\n");
            let place = format!("fanout_reserved[{outlet}].x + fanout_spot");
            let enqueue = self.enqueue(outlet, queue, &place);
            moves += &format!(
                "for (uint fanout_spot = gl_LocalInvocationIndex; fanout_spot < fanout_reserved[{outlet}].y; fanout_spot += fanout_lanes) {{
                    {record} fanout_value = fanout_stage_{outlet}[fanout_spot];
                    FanoutMarks fanout_marks = fanout_staged_marks[{outlet}][fanout_spot];
                    {enqueue}
                }}\n"
            );
        }
        format!("{arrays}void fanout_move_staged() {{\n{moves}}}\n")
    }

    /// Statements of a send that hand its record to a port's queue, if the kernel adds to that.
    pub(super) fn send_to_queue(&self, port: usize) -> Option<String> {
        let mut queues = self.outlet_queues().enumerate();
        let (outlet, queue) = queues.find(|(_, queue)| queue.port == port)?;
        let marks = format!(
            "FanoutMarks fanout_marks = FanoutMarks(fanout_tag(fanout_index, fanout_next_depth), fanout_groups_{port});\n"
        );
        let enqueue = self.enqueue(outlet, queue, &format!("fanout_reserve({outlet}u, 1u)"));
        if self.stage_spots().is_none() {
            return Some(marks + &enqueue);
        }
        Some(format!(
            "{marks}uint fanout_spot = fanout_take_spot({outlet}u);
            if (fanout_spot < FANOUT_STAGE) {{
                fanout_stage_{outlet}[fanout_spot] = fanout_value;
                fanout_staged_marks[{outlet}][fanout_spot] = fanout_marks;
            }} else {{
                {enqueue}
            }}\n"
        ))
    }

    /// Statements that store `fanout_value` and `fanout_marks` as the outlet's record number `reserved`.
    fn enqueue(&self, outlet: usize, queue: &Queue, reserved: &str) -> String {
        let columns = &queue.columns;
        let [tag, groups, finished] =
            [columns.tag, columns.groups, columns.finished].map(|column| column.unwrap_or(NONE));
        let mut text = format!(
            "uint fanout_at = fanout_enqueue({outlet}u, {reserved}, FanoutColumns({tag}u, {groups}u, {finished}u), fanout_marks);\n"
        );
        let port = &self.graph.ports[queue.port];
        if port.record.is_some() {
            let store_at = |place: &str| store(port, &records(queue.port), place, "fanout_value");
            text += &store_at("fanout_at");
            if columns.finished.is_some() {
                text += &store_at(&format!(
                    "fanout_at + fanout_outlets[{outlet}].places.capacity"
                ));
            }
        }
        text
    }
}
