//! Builds a synthetic NVDLA loadable and its statistics, from the layouts in the driver's source.

enum Value {
    Absent,
    Inline(Vec<u8>),
    /// A count of elements, and their bytes.
    Vector(usize, Vec<u8>),
    Text(&'static str),
    List(Vec<Value>),
    Table(Vec<Value>),
}
use Value::{Absent, Inline, List, Table, Text, Vector};

fn number(value: u64, bytes: usize) -> Value {
    Inline(value.to_le_bytes()[..bytes].into())
}

fn put(bytes: &mut [u8], at: usize, numbers: &[i16]) {
    let encoded: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    bytes[at..at + encoded.len()].copy_from_slice(&encoded);
}

/// Appends `value`, and stores the distance to it at `pointer`.
fn append(file: &mut Vec<u8>, pointer: usize, value: &Value) {
    let mut children = Vec::new();
    let mut start = file.len();
    match value {
        Vector(count, bytes) => file.extend((*count as u32).to_le_bytes().iter().chain(bytes)),
        Text(text) => {
            file.extend((text.len() as u32).to_le_bytes().iter().chain(text.as_bytes()).chain(&[0]))
        }
        List(items) => {
            file.extend((items.len() as u32).to_le_bytes());
            children.extend(items.iter().enumerate().map(|(nth, item)| (start + 4 + 4 * nth, item)));
            file.resize(file.len() + 4 * items.len(), 0);
        }
        Table(fields) => {
            let (vtable, size) = (start, 4 + 2 * fields.len());
            start += size;
            file.resize(start, 0);
            file.extend((size as u32).to_le_bytes());
            for (slot, field) in fields.iter().enumerate().filter(|(_, field)| !matches!(field, Absent)) {
                let at = file.len();
                put(file, vtable + 4 + 2 * slot, &[(at - start) as i16]);
                if let Inline(bytes) = field {
                    file.extend(bytes);
                } else {
                    children.push((at, field));
                    file.extend([0; 4]);
                }
            }
            let table_size = file.len() - start;
            put(file, vtable, &[size as i16, table_size as i16]);
        }
        Absent | Inline(_) => unreachable!(),
    }
    file[pointer..pointer + 4].copy_from_slice(&((start - pointer) as u32).to_le_bytes());
    children.into_iter().for_each(|(pointer, child)| append(file, pointer, child));
}

/// Operation type, the parent it is fused to, the cubes that hold its input and output, and their shapes.
type Operation = (u8, i16, [usize; 2], [[i16; 3]; 2]);
const OPERATIONS: [Operation; 6] = [
    (1, -1, [3, 4], [[48, 32, 3], [24, 16, 16]]),
    (2, 0, [0, 4], [[24, 16, 16], [24, 16, 16]]),
    (3, -1, [0, 1], [[24, 16, 16], [12, 8, 16]]),
    (4, -1, [0, 1], [[12, 8, 16], [12, 8, 16]]),
    (5, -1, [0, 1], [[12, 8, 16], [24, 16, 4]]),
    (0, -1, [0, 1], [[0; 3]; 2]),
];

/// The network descriptor, then the operations, surfaces and graph that it lists.
fn descriptors(cube_bytes: usize, rois: i16) -> [Vec<u8>; 4] {
    let [mut network, mut settings, mut surfaces, mut graph] =
        [40, 6 * 116, 6 * 644, 6 * 36].map(|size| vec![0; size]);
    put(&mut network, 0, &[1, 2, 3, -1, -1, -1, -1]);
    put(&mut network, 28, &[rois, 6]);
    for (position, (kind, parent, cubes, shapes)) in OPERATIONS.into_iter().enumerate() {
        // A stored index that is not the position, as real files can have.
        put(&mut graph, 36 * position, &[9]);
        graph[36 * position + 3] = kind;
        put(&mut graph, 36 * position + 32, &[parent]);
        for (cube, shape) in cubes.into_iter().zip(shapes) {
            put(&mut surfaces, 644 * position + cube * cube_bytes + cube_bytes - 20, &shape);
        }
    }
    put(&mut settings, 38, &[3, 5, 3]);
    settings[61..63].fill(2);
    settings[2 * 116 + 13] = 1;
    settings[3 * 116] = 2;
    settings[4 * 116 + 1] = 1;
    [network, settings, surfaces, graph]
}

pub fn loadable_with(surface_version: [u8; 3], cube_bytes: usize, rois: i16, dla_tasks: u64) -> Vec<u8> {
    build_loadable(surface_version, cube_bytes, rois, dla_tasks, 4)
}

/// A loadable whose first memory entry lists this many blobs.
pub fn loadable_placing(blobs: usize) -> Vec<u8> {
    build_loadable([0, 12, 3], 32, 1, 1, blobs)
}

fn build_loadable(
    surface_version: [u8; 3],
    cube_bytes: usize,
    rois: i16,
    dla_tasks: u64,
    placed: usize,
) -> Vec<u8> {
    const NAMES: [&str; 4] = ["net", "ops", "surfaces", "graph"];
    let short = |value| number(value, 2);
    let task = |id, interface| {
        Table(vec![short(id), number(interface, 4), Absent, Vector(4, vec![0, 0, 1, 0, 2, 0, 3, 0])])
    };
    let tasks = (0..dla_tasks).map(|id| task(id, 1)).chain([task(dla_tasks, 2)]);

    // All blobs share one memory entry, 4,096 bytes apart.
    let offsets = Vector(placed, (0..placed as u64).flat_map(|nth| (nth * 4096).to_le_bytes()).collect());
    let preset = Table(vec![
        Absent,
        Absent,
        short(3),
        number(placed as u64 * 4096, 8),
        Absent,
        List(NAMES.into_iter().cycle().take(placed).map(Text).collect()),
        offsets,
    ]);
    let bound = |id, flags| Table(vec![short(id), Absent, short(flags)]);
    let addresses = (0..4).map(|id| Table(vec![short(id), Absent, number(id * 4096, 8)]));
    let blobs = NAMES.into_iter().zip(descriptors(cube_bytes, rois)).map(|(name, data)| {
        Table(vec![
            Text(name),
            Absent,
            Absent,
            Absent,
            Inline(surface_version.into()),
            Vector(data.len(), data),
        ])
    });
    let tensor = |name, memory, nchw: [u64; 4]| {
        let mut fields = vec![Text(name), Absent, short(memory), number(nchw.iter().product(), 8), Absent];
        fields.extend(
            [1, 4, 2, 0, 0].map(|code| number(code, 1)).into_iter().chain(nchw.map(|size| number(size, 4))),
        );
        Table(fields)
    };
    let root = Table(vec![
        Inline(vec![0, 7, 0]),
        List(tasks.collect()),
        List(vec![preset, bound(1, 5), bound(2, 9)]),
        List(addresses.collect()),
        Absent,
        List(blobs.collect()),
        List(vec![tensor("image", 1, [1, 3, 32, 48]), tensor("mask", 2, [1, 4, 16, 24])]),
    ]);
    let mut file = b"\0\0\0\0NVDA".to_vec();
    append(&mut file, 0, &root);
    file
}

/// A loadable with nothing but `count` tables in one of its lists. Each starts with a name of that length.
pub fn loadable_listing(slot: usize, count: usize, name_bytes: usize) -> Vec<u8> {
    let mut fields: Vec<Value> = (0..7).map(|_| Absent).collect();
    fields[0] = Inline(vec![0, 7, 0]);
    fields[slot] =
        List((0..count).map(|_| Table(vec![Vector(name_bytes, vec![b'x'; name_bytes])])).collect());
    let mut file = b"\0\0\0\0NVDA".to_vec();
    append(&mut file, 0, &Table(fields));
    file
}

pub fn loadable() -> Vec<u8> {
    loadable_with([0, 12, 3], 32, 1, 1)
}

/// A record for each operation. 77 stands in the fields that the driver never fills, and after each record's end.
pub fn statistics() -> Vec<u8> {
    let records: [&[u32]; 6] = [
        &[1_152_000, 230_400, 57_600, 11_520, 431, 0, 0, 0, 0, 5000],
        &[0, 0, 0, 115_200, 77, 77, 77, 77, 77, 77, 5400],
        &[77, 77, 77, 2304, 1200],
        &[77, 77, 77, 0, 12, 3, 0, 1500, 21, 77, 2500],
        &[4608, 0, 700],
        &[1152, 576, 400],
    ];
    let slot = |record: &[u32]| record.iter().copied().chain([77; 11]).take(11).collect::<Vec<_>>();
    records.into_iter().flat_map(slot).flat_map(u32::to_le_bytes).collect()
}

#[test]
fn the_samples_are_what_this_builds() {
    for (name, built) in [("nvdla-synthetic.nvdla", loadable()), ("nvdla-synthetic.stats", statistics())] {
        let path = integration_tests::repo("samples/dla").join(name);
        if std::env::var_os("UPDATE_SAMPLES").is_some() {
            std::fs::write(&path, &built).unwrap();
        }
        assert!(std::fs::read(path).unwrap() == built, "{name} differs; UPDATE_SAMPLES=1 writes it again");
    }
}
