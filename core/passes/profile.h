// ONE's record of where operators came from: the metadata ONE_source_table and ONE_op_table.
#pragma once

#include "passes/pass.h"

namespace circlet {

extern const Pass kGenerateProfileData;

// If the model has sound tables, its operators get the origins that those give.
void adopt_profile_tables(Module& module);

}  // namespace circlet
