#pragma once

namespace sparsedist {

/// From now on USR1 asks for a stop, and INT, TERM and HUP end the process without leaving drafts.
void handle_signals();

/// From now on those three ask for a stop too. A second Ctrl-C still ends the process.
void stop_on_signals();
bool stop_was_signalled();

}  // namespace sparsedist
