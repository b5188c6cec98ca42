// Package turns decides who may use the resources of a hand-over or a ring, and in which order. It
// is a state machine that calls no driver and never blocks: its caller holds a lock around each call,
// and does the waiting and the submitting that the machine asks for.
//
// A slot is one set of resources. A stage is one party that takes turns, on one slot at a time. A
// visitor takes a turn outside the stages' order, as a copy to the host does. The turns on a slot are
// numbered by rising values, and the GPU work of each turn waits for the value before its own.
//
// # Invariants
//
// The model test checks these over random orders of calls.
//
//  1. A slot has at most one holder, and a stage has at most one turn open.
//  2. A slot's completed value is never above its submitted value. An open turn's value is the
//     submitted value plus one, and only [Machine.Finish] raises the submitted value.
//  3. Each value is signalled on exactly one timeline.
//  4. A turn waits only for a signal that has been submitted, so the GPU never waits for the host.
//  5. A turn is finished exactly once. [Machine.Seal] gives the right to do that to one caller.
//  6. A deferred turn takes no value, and each stage's frames reach the GPU in sequence.
package turns
