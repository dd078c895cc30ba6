package dev.tensorrepl.holders.heap;

/** Memory outside the Java heap. The address is 0 where it is not known. */
public record AddressRange(long address, long size) {}
