/* The commands of `lockstep`. Each returns false after a fault. */
#pragma once

#include "cli/options.h"

bool command_run(const Options *options);
bool command_check(const Options *options);
bool command_explain(const Options *options);
bool command_profile(const Options *options);
bool command_compare(const Options *options);
bool command_export(const Options *options);
bool command_devices(const Options *options);
