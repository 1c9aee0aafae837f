/* What to tell the user about a module that lacks names or frames. */
#pragma once

#include "report/resolve/sites.h"

/* Sets the advice of the module in the profile. Whether it matters depends on what is shown. */
void advise_on_module(struct profile *profile, struct module_sites *module_sites);
