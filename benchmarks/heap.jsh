// How long %why takes on Java objects, at three sizes. Each entry of the map is four objects.
var names = new HashMap<Integer, String>();
void fill(int objects) {
    for (int i = names.size(); i < objects / 4; i++) names.put(i, "name " + i);
    println("== " + objects + " objects: %why");
}

fill(5_000_000);
%time %why
fill(10_000_000);
%time %why
fill(20_000_000);
%time %why
