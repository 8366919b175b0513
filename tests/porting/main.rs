// Whatever a Rust program allocates is Shale's, aligned as its type asks, and keeps its contents.
unsafe extern "C" {
    fn shale_owns(address: *const u8) -> bool;
}

#[derive(Clone, Copy)]
#[repr(align(256))]
struct Wide(usize);

fn check<T>(items: &[T]) {
    assert!(unsafe { shale_owns(items.as_ptr().cast()) });
    assert_eq!(items.as_ptr() as usize % std::mem::align_of::<T>(), 0);
}

fn grow() -> Vec<Wide> {
    let mut items = Vec::new();
    for i in 0..20_000 {
        items.push(Wide(i));
        check(&items);
    }
    items
}

fn main() {
    let mut items = std::thread::spawn(grow).join().unwrap();
    items.truncate(3);
    items.shrink_to_fit();
    check(&items);
    assert!(items.iter().enumerate().all(|(i, item)| item.0 == i));

    for _ in 0..100 {
        let mut zeroes = vec![0u8; 5000];
        check(&zeroes);
        assert!(zeroes.iter().all(|&byte| byte == 0));
        zeroes.fill(1);
    }
    assert!(Vec::<u8>::new().try_reserve(1 << 60).is_err());
}
