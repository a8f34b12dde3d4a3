//! Greedy hypervolume subset selection (Guerreiro, Fonseca and Paquete, 2016).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::interrupt::{Interrupted, Poll};

/// The indices of `size` of `points`, each in turn the one that adds the most dominated volume.
///
/// There are more than `size` points. They are distinct, sorted, and do not dominate each other.
pub fn select(points: &[&[f64]], size: usize, poll: Poll) -> Result<Vec<usize>, Interrupted> {
    let reference = reference_point(points);
    if !reference.iter().all(|x| x.is_finite()) {
        return Ok((0..size).collect());
    }
    // A gain only shrinks as others are chosen, so an old one is a bound. The bits of a float that
    // is not negative sort as it does.
    let entry = |gain: f64, index: usize| (gain.max(0.0).abs().to_bits(), Reverse(index));
    let mut bounds: BinaryHeap<_> = points
        .iter()
        .zip(0..)
        .map(|(point, index)| entry(volume(point, &reference), index))
        .collect();
    let mut chosen: Vec<usize> = Vec::with_capacity(size);
    while chosen.len() < size
        && let Some((_, Reverse(index))) = bounds.pop()
    {
        let place = chosen.partition_point(|&other| other < index);
        let gain = if let [right, top] = reference[..] {
            let right = chosen.get(place).map_or(right, |&next| points[next][0]);
            let top = chosen[..place]
                .last()
                .map_or(top, |&previous| points[previous][1]);
            volume(points[index], &[right, top])
        } else {
            exclusive_volume(
                points[index],
                chosen.iter().map(|&other| points[other]),
                &reference,
                poll,
            )?
        };
        let current = entry(gain, index);
        if bounds.peek().is_some_and(|bound| *bound > current) {
            bounds.push(current);
        } else {
            chosen.insert(place, index);
        }
    }
    Ok(chosen)
}

/// A tenth beyond the worst of each loss, as in Optuna.
fn reference_point(points: &[&[f64]]) -> Vec<f64> {
    let beyond = |objective: usize| {
        let worst = points
            .iter()
            .map(|point| point[objective])
            .fold(f64::NEG_INFINITY, f64::max);
        if worst == 0.0 {
            1e-12
        } else {
            (1.1 * worst).max(0.9 * worst)
        }
    };
    (0..points[0].len()).map(beyond).collect()
}

fn volume(point: &[f64], reference: &[f64]) -> f64 {
    reference.iter().zip(point).map(|(r, p)| r - p).product()
}

/// The volume that `point` dominates and `others` do not, by WFG (While, Bradstreet and Barone,
/// 2012): what they share with it is swept along the last objective, one dimension lower.
pub fn exclusive_volume<'a>(
    point: &[f64],
    others: impl Iterator<Item = &'a [f64]>,
    reference: &[f64],
    poll: Poll,
) -> Result<f64, Interrupted> {
    poll()?;
    let (whole, width) = (volume(point, reference), reference.len());
    if whole.is_infinite() {
        return Ok(whole);
    }
    let limited: Vec<f64> = others
        .flat_map(|other| other.iter().zip(&point[..width]).map(|(a, b)| a.max(*b)))
        .collect();
    let mut shared: Vec<&[f64]> = limited.chunks_exact(width).collect();
    let last = width - 1;
    shared.sort_by(|a, b| a[last].total_cmp(&b[last]));
    let mut swept: Vec<&[f64]> = Vec::new();
    let mut covered = 0.0;
    for row in shared {
        let covers = |a: &[f64], b: &[f64]| a[..last].iter().zip(b).all(|(a, b)| a <= b);
        if swept.iter().any(|earlier| covers(earlier, row)) {
            continue;
        }
        let section = if last == 1 {
            swept.last().map_or(reference[0], |earlier| earlier[0]) - row[0]
        } else {
            exclusive_volume(row, swept.iter().copied(), &reference[..last], poll)?
        };
        covered += section * (reference[last] - row[last]);
        swept.retain(|earlier| !covers(row, earlier));
        swept.push(row);
    }
    Ok(whole - covered)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn exclusive_volume_counts_the_cells_that_only_the_point_dominates() {
        let mut random = Random::new(0, 0);
        for width in [2, 3, 4, 5].repeat(10) {
            let values: Vec<f64> = (0..8 * width)
                .map(|_| (random.uniform() * 5.0).floor())
                .collect();
            let (point, others) = values.split_at(width);
            let dominates = |point: &[f64], cell: u32| {
                point
                    .iter()
                    .zip(0..)
                    .all(|(&x, d)| x <= f64::from(cell / 5u32.pow(d) % 5))
            };
            let cells = (0..5u32.pow(width as u32))
                .filter(|&c| dominates(point, c) && !others.chunks(width).any(|o| dominates(o, c)));
            let found =
                exclusive_volume(point, others.chunks(width), &vec![5.0; width], &mut || {
                    Ok(())
                });
            assert_eq!(found, Ok(cells.count() as f64));
        }
    }

    #[test]
    fn infinite_losses_still_give_a_subset() {
        let low = f64::NEG_INFINITY;
        let select = |points: &[&[f64]], size| select(points, size, &mut || Ok(())).unwrap();
        assert_eq!(select(&[&[low, 3.0], &[1.0, 2.0], &[2.0, low]], 2), [0, 2]);
        assert_eq!(
            select(&[&[0.0, f64::INFINITY], &[1.0, 2.0], &[2.0, 1.0]], 2),
            [0, 1]
        );
        assert_eq!(
            select(&[&[low, 3.0, 1.0], &[1.0, 2.0, 2.0], &[2.0, low, 3.0]], 2),
            [0, 2]
        );
    }
}
