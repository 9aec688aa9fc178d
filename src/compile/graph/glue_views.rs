//! The graph's one buffer, seen as words and as an array of each type that a kernel needs.

use std::collections::BTreeSet;

use super::glue::{Glue, Purpose, records};
use crate::shader::Type;
use crate::shader::graph::Element;

struct View<'a> {
    qualifier: &'a str,
    ty: &'a str,
    name: String,
    /// The path from an element to a small part of it.
    part: String,
}

impl<'a> View<'a> {
    fn of_words(ty: &'a str, name: &str) -> Self {
        Self {
            qualifier: "",
            ty,
            name: name.to_owned(),
            part: String::new(),
        }
    }

    fn of_elements(qualifier: &'a str, element: Option<&'a Element>, name: String) -> Self {
        Self {
            qualifier,
            ty: element.map_or("uint", |element| &element.glsl),
            name,
            part: element
                .map(|element| first_part(&element.ty))
                .unwrap_or_default(),
        }
    }
}

impl Glue<'_> {
    /// The views, and `fanout_mark_views`, which has a store to each for a kernel never to run.
    ///
    /// Synchronization validation takes a view with no store as a read of the whole buffer, and then
    /// reports a hazard between kernels that share a pass.
    pub(super) fn views(&self) -> String {
        let (mut declarations, mut stores) = (String::new(), String::new());
        let binding = self.context.binding;
        for View {
            qualifier,
            ty,
            name,
            part,
        } in self.all_views()
        {
            declarations += &format!(
                "layout(std430, binding = {binding}) {qualifier} buffer {name}_block {{ {ty} {name}[]; }};\n"
            );
            if self.purpose == Purpose::Running {
                stores += &format!("{name}[0]{part} = {name}[1]{part};\n");
            }
        }
        format!("{declarations}void fanout_mark_views() {{\n{stores}}}\n")
    }

    fn all_views(&self) -> Vec<View<'_>> {
        let record = |port: usize| self.graph.ports[port].record.as_ref();
        let input_qualifier = match self.purpose {
            _ if self.root().launch.is_writable() => "coherent",
            Purpose::Checking => "readonly",
            Purpose::Running => "",
        };
        let mut views = vec![
            View::of_words("uint", "fanout_words"),
            View::of_words("uvec4", "fanout_quads"),
            View::of_elements(
                input_qualifier,
                record(self.port),
                "fanout_input_records".to_owned(),
            ),
        ];
        let own_ports = self
            .consumer
            .nodes()
            .map(|node| self.graph.nodes[node].port);
        let receivers = self
            .targets()
            .into_iter()
            .flat_map(|port| self.graph.receivers(port));
        for port in own_ports.chain(receivers).collect::<BTreeSet<_>>() {
            views.push(View::of_elements("", record(port), records(port)));
        }
        for node in self.consumer.nodes().collect::<BTreeSet<_>>() {
            if let Some(constants) = &self.graph.nodes[node].constants {
                views.push(View::of_elements(
                    "",
                    Some(constants),
                    format!("fanout_constants_{node}"),
                ));
            }
        }
        views
    }
}

fn first_part(ty: &Type) -> String {
    match ty {
        Type::Array { element, .. } => format!("[0]{}", first_part(element)),
        Type::Struct(layout) => layout.members.first().map_or(String::new(), |member| {
            format!(".{}{}", member.name, first_part(&member.ty))
        }),
        _ => String::new(),
    }
}
