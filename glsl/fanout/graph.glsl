// Include this in a file that declares a work graph. It lists what a node can call.
//
// A target, a gauge or a record type is part of each call's name, so the compiler writes these
// functions for each graph, and this file declares only the ones that are the same in all.
//
//   bool fanout_send(Target, record)          sends one record; false if it was refused
//   bool fanout_send(Target, member, record)  the same, to a member of a node array
//   bool fanout_send(Target)                  sends an empty record; (Target, member) for an array
//   uint fanout_ask(Target, count)            asks for outputs at once, and gives how many to send
//   uint fanout_ask_group(Target, count)      the same for a whole group; every thread calls it
//   bool fanout_has_member(Target, member)    whether a node array has that member
//   void fanout_report(Gauge, value)          raises a gauge's peak
//   fanout_record()                           a broadcasting node's record, where it lies in memory
//   fanout_record(i)                          record i of a coalescing node's batch
#ifndef FANOUT_GRAPH_GLSL
#define FANOUT_GRAPH_GLSL

// The level of recursion, or the lap of a cycle, that this launch is on. The top level is 0.
uint fanout_depth();

// How many more times this launch's descendants may recurse.
uint fanout_remaining_levels();

// Which member of its node array this launch is for, or 0 if the node is not in an array.
uint fanout_member();

// In a broadcasting node that is declared `writable`: says that this group has finished with the
// record, and is true in the group that says so last. That group sees what the others wrote to
// `fanout_record()`. Every thread of the group calls it.
bool fanout_last_group();

#endif
