use std::ops::ControlFlow::{Break, Continue};

use fastrand::Rng;

use super::Meetings;
use crate::{BoxTree, Rect, box_distance};

fn random_box(rng: &mut Rng) -> Rect {
    let [x, y, width, height] = [100, 100, 9, 9].map(|limit| f64::from(rng.u8(..limit)));
    Rect::new(x, y, x + width, y + height)
}

#[test]
fn searches_agree_with_a_scan() {
    let mut rng = Rng::with_seed(1);
    for len in [0, 1, 2, 8, 9, 64, 65, 700] {
        let boxes: Vec<_> = (0..len)
            .map(|item| {
                if item % 11 == 10 {
                    Rect::EMPTY
                } else {
                    random_box(&mut rng)
                }
            })
            .collect();
        let present = || (0..len).filter(|&item| !boxes[item].is_empty());
        for tree in [BoxTree::in_order(&boxes), BoxTree::sorted(&boxes)] {
            for _ in 0..30 {
                let window = random_box(&mut rng);
                let mut found = Vec::new();
                let _ = tree.search::<()>(&window, |item| {
                    found.push(item);
                    Continue(())
                });
                assert_eq!(
                    tree.search(&window, Break).break_value(),
                    found.first().copied()
                );
                found.sort_unstable();
                let meeting = present().filter(|&item| boxes[item].intersects(&window));
                assert_eq!(found, meeting.collect::<Vec<_>>());

                let gap = |rect: &Rect| box_distance(rect, &window);
                let mut nearest: Vec<_> = tree.nearest(gap).collect();
                assert!(nearest.is_sorted_by_key(|&(_, gap)| gap));
                nearest.sort_by_key(|&(item, _)| item);
                assert!(
                    nearest
                        .into_iter()
                        .eq(present().map(|item| (item, gap(&boxes[item]))))
                );
            }
        }
    }
}

#[test]
fn stray_boxes_do_not_slow_a_search() {
    let mut rng = Rng::with_seed(2);
    let mut boxes: Vec<_> = (0..10_000)
        .map(|_| (rng.f64(), rng.f64()))
        .map(|(x, y)| Rect::new(x, y, x, y))
        .collect();
    boxes.extend([1e30, -1e300].map(|far| Rect::new(far, far, far, far)));
    let tree = BoxTree::sorted(&boxes);
    let mut tests = 0;
    for window in &boxes[..100] {
        let test = |rect: &Rect| {
            tests += 1;
            rect.intersects(window)
        };
        let _ = tree.descend::<()>(test, |_, _| Continue(()));
    }
    assert!(tests < 100 * 60, "{tests}");
}

#[test]
fn a_search_for_many_windows_finds_what_one_for_each_does() {
    let (mut rng, mut found) = (Rng::with_seed(3), Meetings::default());
    let everywhere = Rect::new(-f64::INFINITY, -f64::INFINITY, f64::INFINITY, f64::INFINITY);
    for len in [0, 1, 9, 600, 20_000] {
        let boxes: Vec<_> = (0..len).map(|_| random_box(&mut rng)).collect();
        let mut windows: Vec<_> = (0..20).map(|_| random_box(&mut rng)).collect();
        windows.extend([Rect::EMPTY, everywhere]);
        let mut expected = Vec::new();
        for (number, window) in (0..).zip(&windows) {
            let meeting = (0..len).filter(|&item| boxes[item as usize].intersects(window));
            expected.extend(meeting.map(|item| [number, item]));
        }
        let tree = BoxTree::sorted_on(3, &boxes);
        assert_eq!(tree.search_all(&windows, 0, &mut found), len == 0);
        assert!(tree.search_all(&windows, usize::MAX, &mut found));
        assert!(found.pairs().is_sorted_by_key(|&[window, _]| window));
        found.pairs().sort_unstable();
        assert_eq!(found.pairs(), expected);
    }
}
