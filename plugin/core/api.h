#pragma once

/// Marks what libdoorbell exports to the plugins, the shim and the command. Everything else is hidden.
#define DOORBELL_API __attribute__((visibility("default")))
