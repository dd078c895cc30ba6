package dev.tensorrepl.cuda;

/** A template with its choices made. Each kind is a record, whose value is the key under which it is cached. */
interface Variant {

    KernelSource source();
}
