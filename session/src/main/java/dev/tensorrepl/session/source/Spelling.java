package dev.tensorrepl.session.source;

import static java.util.Comparator.comparingInt;

import java.util.Collection;
import java.util.Locale;

/** Finds what a mistyped name was meant to be. */
public final class Spelling {
    private Spelling() {}

    /** Returns text such as {@code ; did you mean %gc?}, or an empty string if no name is near. */
    public static String suggestion(String typed, Collection<String> names) {
        String bare = bare(typed);
        return names.stream()
                .filter(name -> distance(bare, bare(name)) <= Math.max(1, bare.length() / 3)
                        || (bare.length() >= 3 && bare(name).contains(bare)))
                .min(comparingInt((String name) -> distance(bare, bare(name)))
                        .thenComparingInt(name -> distance(typed, name)))
                .map(name -> "; did you mean " + name + "?")
                .orElse("");
    }

    private static String bare(String name) {
        return name.replaceAll("[%/]", "").toLowerCase(Locale.ROOT);
    }

    /** Insertions, deletions, changes and swaps of neighbours each count one. */
    private static int distance(String a, String b) {
        int[][] cost = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                if (i == 0 || j == 0) {
                    cost[i][j] = i + j;
                    continue;
                }
                int change = cost[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                cost[i][j] = Math.min(change, 1 + Math.min(cost[i - 1][j], cost[i][j - 1]));
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    cost[i][j] = Math.min(cost[i][j], cost[i - 2][j - 2] + 1);
                }
            }
        }
        return cost[a.length()][b.length()];
    }
}
