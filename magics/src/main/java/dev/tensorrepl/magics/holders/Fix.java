package dev.tensorrepl.magics.holders;

import java.util.List;

/**
 * How to get a group's memory back.
 *
 * @param commands cells to run, in this order
 * @param advice what else has to be done, in words
 * @param frees by how much allocated bytes then fall
 * @param results the results whose memory that includes, since the commands release them in passing
 */
public record Fix(List<String> commands, List<String> advice, long frees, List<String> results) {}
