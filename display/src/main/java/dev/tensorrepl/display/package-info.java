/**
 * What can be shown, as values: text, tables, findings and charts. It draws them as lines of text, as HTML and as SVG,
 * and knows nothing of memory, JShell or terminals.
 */
@NullMarked
package dev.tensorrepl.display;

import org.jspecify.annotations.NullMarked;
