#pragma once

// Where the scheduler drives what PTX instructions have left under way.
namespace standin::ptx {

// Completes one TMA load at whose mbarrier a thread waits. False if there is none.
bool land_awaited_load();
// Lets the threads that wait at mbarriers give up. False if there are none, or if that has long been in vain.
bool time_out_waits();

// The running thread was the last of its block.
void end_block();
void end_cluster();

}  // namespace standin::ptx
