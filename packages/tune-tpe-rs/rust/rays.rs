//! Hypervolume estimated along rays, at a cost that is linear in the number of objectives.
//!
//! The volume that a set dominates is the mean, over rays from the reference point, of how far the
//! ray runs inside it, to the power of the dimension (Deng and Zhang, 2019).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::interrupt::{Interrupted, Poll};
use crate::random::Random;

const RAYS: usize = 512;

/// For each objective, the reciprocal of each ray's component in it. The rays have unit length and
/// are spread evenly over the directions in which every objective improves.
pub fn slownesses(n_objectives: usize, count: usize, random: &mut Random) -> Vec<Vec<f64>> {
    let mut columns = vec![Vec::with_capacity(count); n_objectives];
    for _ in 0..count {
        let ray: Vec<_> = (0..n_objectives)
            .map(|_| random.normal().abs().max(1e-6))
            .collect();
        let length = ray.iter().map(|x| x * x).sum::<f64>().sqrt();
        for (column, component) in columns.iter_mut().zip(ray) {
            column.push(length / component);
        }
    }
    columns
}

/// The indices of `size` of `points`, each in turn the one that is estimated to add most volume.
///
/// Once no point reaches farther along any ray, the choice starts over among those that are left.
pub fn select(points: &[&[f64]], size: usize, poll: Poll) -> Result<Vec<usize>, Interrupted> {
    let volumes = volumes_along_rays(points, poll)?;
    let gain = |index: usize, covered: &[f64]| -> f64 {
        let own = &volumes[index * RAYS..][..RAYS];
        own.iter().zip(covered).map(|(a, b)| (a - b).max(0.0)).sum()
    };
    // As in `hypervolume::select`, an old gain is a bound.
    let entry = |gain: f64, index: usize| (gain.abs().to_bits(), Reverse(index));
    let mut left: Vec<_> = (0..points.len())
        .map(|index| Some(entry(gain(index, &[0.0; RAYS]), index)))
        .collect();
    let mut chosen = Vec::with_capacity(size);
    while chosen.len() < size {
        poll()?;
        let mut bounds: BinaryHeap<_> = left.iter().flatten().copied().collect();
        let mut covered = [0.0; RAYS];
        let before = chosen.len();
        while chosen.len() < size
            && let Some((_, Reverse(index))) = bounds.pop()
        {
            let current = entry(gain(index, &covered), index);
            if bounds.peek().is_some_and(|bound| *bound > current) {
                bounds.push(current);
                continue;
            }
            if current.0 == 0 && chosen.len() > before {
                break;
            }
            for (covered, own) in covered.iter_mut().zip(&volumes[index * RAYS..]) {
                *covered = covered.max(*own);
            }
            left[index] = None;
            chosen.push(index);
        }
    }
    Ok(chosen)
}

/// By point, then ray: the volume that the ray credits to the point, as a share of the greatest.
fn volumes_along_rays(points: &[&[f64]], poll: Poll) -> Result<Vec<f64>, Interrupted> {
    let width = points[0].len();
    let rays = slownesses(width, RAYS, &mut Random::new(0, 0));
    let mut reaches = vec![f64::INFINITY; points.len() * RAYS];
    for (objective, slownesses) in rays.iter().enumerate() {
        poll()?;
        // Halved, so that no difference overflows.
        let losses = || points.iter().map(|point| 0.5 * point[objective]);
        let finite = || losses().filter(|loss| loss.is_finite());
        let best = finite().reduce(f64::min).unwrap_or(0.0);
        let worst = finite().reduce(f64::max).unwrap_or(0.0);
        let span = (worst - best).max(f64::MIN_POSITIVE);
        for (loss, reaches) in losses().zip(reaches.chunks_exact_mut(RAYS)) {
            // The reference point lies a tenth of the span beyond the worst loss.
            let lead = 0.1 + ((worst - loss) / span).clamp(-0.05, 1.1);
            for (reach, slowness) in reaches.iter_mut().zip(slownesses) {
                *reach = reach.min(lead * slowness);
            }
        }
    }
    let farthest = reaches.iter().copied().fold(0.0, f64::max);
    reaches.iter_mut().for_each(|reach| *reach /= farthest);
    let mut volumes = reaches.clone();
    for _ in 1..width {
        for (volume, reach) in volumes.iter_mut().zip(&reaches) {
            *volume *= reach;
        }
    }
    Ok(volumes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hypervolume;

    fn sphere(count: usize, width: usize, random: &mut Random) -> Vec<Vec<f64>> {
        let columns = slownesses(width, count, random);
        let point = |index| columns.iter().map(|c: &Vec<f64>| 1.0 / c[index]).collect();
        let mut points: Vec<Vec<f64>> = (0..count).map(point).collect();
        points.sort_by(|a, b| a.partial_cmp(b).unwrap());
        points
    }

    #[test]
    fn the_estimated_choice_dominates_nearly_as_much_as_the_exact_one() {
        for width in 4..=6 {
            let points = sphere(200, width, &mut Random::new(1, width as u64));
            let points: Vec<&[f64]> = points.iter().map(Vec::as_slice).collect();
            let volume = |chosen: Vec<usize>| {
                let (origin, corner) = (vec![0.0; width], vec![1.1; width]);
                let chosen = chosen.iter().map(|&index| points[index]);
                let free = hypervolume::exclusive_volume(&origin, chosen, &corner, &mut || Ok(()));
                1.1f64.powi(width as i32) - free.unwrap()
            };
            let exact = volume(hypervolume::select(&points, 20, &mut || Ok(())).unwrap());
            let estimated = volume(select(&points, 20, &mut || Ok(())).unwrap());
            assert!(estimated > 0.96 * exact, "{width}: {estimated}, {exact}");
        }
    }

    #[test]
    fn the_choice_has_its_size_beyond_the_number_of_rays_and_with_infinities() {
        let mut points = sphere(2 * RAYS, 12, &mut Random::new(2, 0));
        (points[0][0], points[1][1]) = (f64::NEG_INFINITY, f64::INFINITY);
        (points[2][2], points[3][2]) = (f64::MAX, f64::MIN);
        let points: Vec<&[f64]> = points.iter().map(Vec::as_slice).collect();
        let mut chosen = select(&points, RAYS + 50, &mut || Ok(())).unwrap();
        chosen.sort_unstable();
        chosen.dedup();
        assert_eq!(chosen.len(), RAYS + 50);
    }
}
