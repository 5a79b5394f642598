//! The `.atp` reader, on a trace that was typed from the format's description.

use std::io::Cursor;
use std::ops::ControlFlow;

use cl_apiinfo::Argument::{List, Number, Symbol, Text};
use cl_apiinfo::{
    CLAPIInfo, CLAPIType, Function, Handle, IAPIInfoDataHandler, ICLAPIInfoDataHandler, Report, Source,
    Status, atp,
};

use crate::{fixture, read};

const ORIGIN: u64 = 90_000_000_000;

fn records(trace: &str) -> Vec<CLAPIInfo<'static>> {
    let mut records = Vec::new();
    let mut keep = |call: &dyn ICLAPIInfoDataHandler| {
        records.push(CLAPIInfo::from_handler(call).into_owned());
        ControlFlow::Continue(())
    };
    atp::read(Cursor::new(trace)).unwrap().read(&mut keep).unwrap();
    records
}

fn record(name: &str) -> CLAPIInfo<'static> {
    records(&fixture()).into_iter().find(|record| record.name() == name).unwrap()
}

#[test]
fn threads_arrive_merged_by_end_time() {
    let records = records(&fixture());
    assert_eq!(records.len(), 20);
    assert!(records.is_sorted_by_key(|record| record.end_ns()));
    assert_eq!([0, 1, 2].map(|index| records[index].thread_id()), [77, 140_737_353_971_520, 77]);
    let ids = |name| (record(name).sequence_id(), record(name).display_id());
    assert_eq!([ids("clGetEventInfo"), ids("clReleaseEvent")], [(Some(8), None), (Some(14), Some(13))]);
}

#[test]
fn strings_and_comments_do_not_cut_the_arguments() {
    let build = record("clBuildProgram");
    assert_eq!(build.argument(3), Text(r#"-I /usr/* -D F(x)=(x*2); -D S="a;b""#));
    assert_eq!((build.argument_count(), build.argument(5)), (6, Number(0)));
    assert_eq!(build.comment(), Some(r#"AMD_OCL_BUILD_OPTIONS replaced "-g""#));

    let info = record("clGetDeviceInfo");
    assert_eq!(
        (info.argument(3), info.argument(4), info.comment()),
        (Symbol(r#"["a;b (c) /* d */"]"#), Number(0), None)
    );

    let map = record("clEnqueueMapBuffer");
    assert_eq!((map.argument(3), map.argument(7), map.argument_count()), (Number(3), List(&[0x6000]), 10));
    assert!(map.comment().unwrap().ends_with("Host memory;Zero copy = True"));
    assert_eq!((map.returned(), map.status()), (Some(Handle(0x7f1000)), Some(Status::SUCCESS)));

    assert_eq!(record("clGetEventInfo").consecutive_calls(), 18);
    assert_eq!(record("clCreateCommandQueueWithProperties").argument(2), List(&[0x1093, 2, 0]));
    assert_eq!(record("clUnloadCompiler").argument_count(), 0);
    assert_eq!(record("clSVMFree").return_string(), "");
    assert_eq!(record("clCreateBuffer").status(), Some(Status::INVALID_BUFFER_SIZE));
    let future = record("clFutureCallXYZ");
    assert_eq!(
        (future.function(), future.argument(1), future.argument(2)),
        (Function::Unknown, Text("b"), Number(7))
    );
}

#[test]
fn build_options_may_run_over_several_lines() {
    let trace = fixture().replace("-I /usr/* -D F(x)", "-I /usr/*\n\n  -D A=1\n-D F(x)");
    assert_eq!(read(&trace).unwrap(), read(fixture()).unwrap());
}

#[test]
fn each_class_answers_its_own_casts() {
    let casts = |name| {
        let call = record(name);
        let answers = [call.as_enqueue().is_some(), call.as_memory().is_some(), call.as_kernel().is_some()];
        let others = [call.as_other_enqueue().is_some(), call.as_data_enqueue().is_some()];
        (
            call.api_type(),
            [&answers[..], &others]
                .concat()
                .iter()
                .map(|&yes| if yes { 'y' } else { '-' })
                .collect::<String>(),
        )
    };
    assert_eq!(casts("clReleaseEvent"), (CLAPIType::Api, "-----".into()));
    assert_eq!(casts("clEnqueueWriteBuffer"), (CLAPIType::Memory, "yy---".into()));
    assert_eq!(casts("clEnqueueTask"), (CLAPIType::Kernel, "y-y--".into()));
    assert_eq!(casts("clEnqueueUnmapMemObject"), (CLAPIType::Other, "y--y-".into()));
    assert_eq!(casts("clEnqueueFillBuffer"), (CLAPIType::Data, "y--yy".into()));
}

#[test]
fn commands_keep_their_fields_at_full_width() {
    assert_eq!(record("clEnqueueWriteBuffer").as_memory().unwrap().transfer_bytes(), Some(5 << 30));
    assert_eq!(
        record("clEnqueueNativeKernel").as_kernel().unwrap().kernel_name(),
        "NATIVE_KERNEL (0x401000)"
    );
    assert!(record("clEnqueueTask").as_enqueue().unwrap().is_information_missing());

    // This device's name runs into the size.
    let copy = record("clEnqueueSVMMemcpy");
    let copy = copy.as_data_enqueue().unwrap();
    assert_eq!((copy.device_name(), copy.data_bytes()), ("A device with a very long name 2", Some(64)));

    let call = record("clEnqueueNDRangeKernel");
    let launch = call.as_kernel().unwrap();
    assert_eq!(launch.global_size().unwrap().items(), 1 << 33);
    assert_eq!((launch.running_ns(), launch.device_ns()), (Some(ORIGIN + 3200), Some(5000)));
    let texts = [
        launch.global_size_string(),
        launch.local_size_string(),
        launch.queue_string(),
        launch.event_string(),
    ];
    assert_eq!(texts, ["{65536,65536,2}", "{8,8,1}", "0x2000", "0x6000"]);
    assert_eq!(call.argument_list_string(), "0x2000;0x5000;3;NULL;[65536,65536,2];[8,8,1];0;NULL;[0x6000]");
    insta::assert_json_snapshot!(call);
}

#[test]
fn a_command_on_an_unknown_queue_has_no_device() {
    let trace = fixture().replace("AMD_Radeon_RX_Vega", "");
    let report = read(trace).unwrap();
    assert_eq!((report.kernels[0].name.as_str(), report.kernels[0].device.as_str()), ("volume", ""));
    assert_eq!(report.transfers[0].bytes, Some(5 << 30));
}

#[test]
fn the_report_covers_markers_and_names_what_it_skipped() {
    let report = read(fixture()).unwrap();
    assert!(report.complete);
    assert_eq!(report.trace.skipped_sections, ["ocl Stack Trace Output", "hsa Kernel Timestamp Output"]);
    assert_eq!((report.calls, report.threads, report.wall_ns, report.untimed_commands), (20, 2, 9990, 1));
    // 1200 to 8200, the unmap, the fill and the copy. The native kernel lies within the first.
    assert_eq!(report.busy_ns, Some(7000 + 50 + 300 + 50));
    let markers: Vec<_> = report
        .markers
        .iter()
        .map(|row| (&*row.name, &*row.group, row.timing.total_ns, row.device_ns))
        .collect();
    assert_eq!(markers, [("whole run", "Default", 9990, 7350), ("solve", "Stage two", 7400, 7000)]);
    assert_eq!(report.markers[1].api_ns, 100 + 100 + 6800);
}

#[test]
fn every_generation_of_section_names_is_read() {
    let generations = [
        ["AMD APP Profiler Trace", "AMD APP Profiler Timestamp", "AMD APP Profiler clPerfMarker"],
        ["AMD CodeXL ocl API Trace", "AMD CodeXL ocl Timestamp", "AMD CodeXL OpenCL Perfmarker"],
        ["CodeXL ocl API Trace", "CodeXL ocl Timestamp", "CodeXL Perfmarker"],
        ["ocl API Trace", "ocl Timestamp", "OpenCL Perfmarker"],
    ];
    for names in generations {
        let renames = ["=ocl API Trace", "=ocl Timestamp", "=Perfmarker"].into_iter().zip(names);
        let trace = renames.fold(fixture(), |trace, (old, new)| trace.replace(old, &format!("={new}")));
        assert_eq!(read(trace).unwrap(), read(fixture()).unwrap(), "{names:?}");
    }
}

fn with_side_file(thread: u64, times: [u64; 2]) -> Report {
    let whole = fixture();
    let trace = &whole[..whole.find("=====Perfmarker").unwrap()];
    let side = format!(
        "=====AMD APP Profiler clPerfMarker Output=====\nProfilerVersion=2.5.1804\n{thread}\n2\n\
         clBeginPerfMarker   pass 2 of 3   {}   Group1\nclEndPerfMarker     {}   \n",
        times[0], times[1]
    );
    let reader = atp::read(Cursor::new(trace)).unwrap();
    Report::of(&mut reader.with_markers(Cursor::new(&side)).unwrap()).unwrap()
}

#[test]
fn markers_come_from_a_side_file_unless_it_is_another_runs() {
    let own = with_side_file(77, [ORIGIN + 75, ORIGIN + 905]);
    assert_eq!(
        (&*own.markers[0].name, own.markers[0].timing.total_ns, own.markers[0].api_ns),
        ("pass 2 of 3", 830, 820)
    );
    let stale = with_side_file(78, [5_000_000, 6_000_000]);
    assert!(stale.markers.is_empty() && stale.trace.warnings[0].contains("another run"));
}

#[test]
fn unbalanced_markers_get_a_warning() {
    let unclosed = read(fixture().replace("clEndPerfMarker     ", "clBeginPerfMarker x ")).unwrap();
    assert_eq!(unclosed.trace.warnings, ["markers that were never closed run to the end of the trace: 2"]);
    let unopened = read(fixture().replace("clBeginPerfMarker   unnamed", "clEndPerfMarker")).unwrap();
    assert_eq!(unopened.trace.warnings, ["ends of markers that were never opened are left out: 2"]);
}

#[test]
fn the_table_has_amds_ids_and_classes() {
    assert!((0..146).all(|id| Function::from_id(id).id() == id));
    assert!(Function::ALL.iter().all(|&function| Function::from_name(function.name()) == function));
    let ids = |class| {
        Function::ALL
            .iter()
            .filter(|f| f.id() < 146 && f.class() == class)
            .map(|f| f.id())
            .collect::<Vec<_>>()
    };
    assert_eq!(ids(CLAPIType::Memory), (52..=64).collect::<Vec<_>>());
    assert_eq!(ids(CLAPIType::Kernel), [66, 67, 68]);
    assert_eq!(ids(CLAPIType::Data), [69, 101, 102, 115, 118, 125, 128]);
    assert_eq!(
        ids(CLAPIType::Other),
        [65, 70, 71, 72, 73, 103, 104, 105, 114, 116, 117, 124, 126, 127, 135, 136]
    );
    assert_eq!(ids(CLAPIType::Enqueue), [139]);
    assert_eq!(
        ["clEnqueueNewXYZ", "hsa_init"].map(CLAPIType::of_name),
        [CLAPIType::Enqueue, CLAPIType::Unknown]
    );
    assert!(CLAPIType::Data.is(CLAPIType::Other) && !CLAPIType::Enqueue.is(CLAPIType::Api));
}
