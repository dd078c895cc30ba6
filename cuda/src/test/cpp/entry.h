// Follows a kernel's source. The copy of the arguments is what a launch makes.

extern "C" const unsigned long standin_argument_size = sizeof(Arguments);
extern "C" void standin_entry(const void* arguments) { KERNEL(*(const Arguments*) arguments); }
