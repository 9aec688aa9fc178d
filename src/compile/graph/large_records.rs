//! Keeps large records in memory. Drivers unroll the copy of a value word by word, and take minutes
//! to compile that for the largest.

use std::ops::Range;

use super::outline::Outline;
use super::rewrite::{RECORD, Replacement};
use crate::shader::Type;
use crate::shader::graph::Port;

/// The most bytes that are copied as one value.
const MOST_VALUE_BYTES: u32 = 256;

pub(super) fn has_large_records(port: &Port) -> bool {
    port.record
        .as_ref()
        .is_some_and(|record| record.ty.size() > MOST_VALUE_BYTES)
}

/// A statement that stores `value`, a record of `port`, as an element of `array`.
pub(super) fn store(port: &Port, array: &str, index: &str, value: &str) -> String {
    match port.record.as_ref().filter(|_| has_large_records(port)) {
        Some(record) => format!(
            "{{ uint fanout_to = {index};\n{}}}\n",
            copy(&record.ty, &format!("{array}[fanout_to]"), value, 0)
        ),
        None => format!("{array}[{index}] = {value};\n"),
    }
}

/// `nesting` counts the loops around the copy.
fn copy(ty: &Type, to: &str, from: &str, nesting: u32) -> String {
    let is_large = ty.size() > MOST_VALUE_BYTES;
    match ty {
        Type::Struct(layout) if is_large => {
            let members = layout.members.iter().map(|member| {
                let name = &member.name;
                copy(
                    &member.ty,
                    &format!("{to}.{name}"),
                    &format!("{from}.{name}"),
                    nesting,
                )
            });
            members.collect()
        }
        Type::Array {
            element,
            length: Some(length),
            ..
        } if is_large => {
            let index = format!("fanout_part_{nesting}");
            let body = copy(
                element,
                &format!("{to}[{index}]"),
                &format!("{from}[{index}]"),
                nesting + 1,
            );
            format!("for (uint {index} = 0u; {index} < {length}u; ++{index}) {{\n{body}}}\n")
        }
        _ => format!("{to} = {from};\n"),
    }
}

/// A call that sends a large record from a global variable, an element of one, or `fanout_record`.
/// It gets a function of its own, which takes the element's index in place of the record.
pub(super) struct StoredSend {
    pub port: usize,
    /// The record, as an expression of `fanout_element`.
    pub source: String,
    call: usize,
    argument: Range<usize>,
}

impl StoredSend {
    /// `None` if the record of the send at token `call` is any other expression.
    pub fn find(outline: &Outline<'_>, call: usize, port: usize) -> Option<Self> {
        let argument = outline.arguments(call)?.pop()?;
        let (name, bracket) = (outline.word(argument.start), argument.start + 1);
        let ends_at_bracket = argument.len() > 2 && outline.inside(bracket).end + 1 == argument.end;
        let source = match outline.word(bracket) {
            _ if outline.is_local(argument.start) => return None,
            _ if argument.len() == 1 => name.to_owned(),
            "[" if ends_at_bracket => format!("{name}[fanout_element]"),
            "(" if name == RECORD && argument.len() == 3 => format!("{RECORD}()"),
            "(" if name == RECORD && ends_at_bracket => format!("{RECORD}(fanout_element)"),
            _ => return None,
        };
        Some(Self {
            port,
            source,
            call,
            argument,
        })
    }

    pub fn function(&self) -> String {
        format!("fanout_send_stored_{}", self.call)
    }

    /// The changes to the user's call, each by its first token.
    pub fn replacements(&self) -> Vec<(usize, Replacement)> {
        let replace = |first: usize, last, text: &str| {
            (
                first,
                Replacement {
                    text: text.to_owned(),
                    last,
                },
            )
        };
        let (name, closer) = (self.argument.start, self.argument.end - 1);
        let call = replace(self.call, self.call + 3, &(self.function() + "("));
        if self.argument.len() <= 3 {
            vec![call, replace(name, closer, "0u")]
        } else {
            vec![
                call,
                replace(name, name + 1, "uint("),
                replace(closer, closer, ")"),
            ]
        }
    }
}
