"""Facts about the processor: instructions, cores, parts and the C ABI."""
