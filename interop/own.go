package interop

import (
	"context"
	"errors"
	"io"
	"slices"
)

// Own makes the device's Close close child first, for what is built on the device and holds handles
// that it does not know of. The child's own Close calls disown, which is never nil, and must be safe
// to call twice.
func (d *Device) Own(child io.Closer) (disown func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err = context.Cause(d.ended); err == nil {
		d.owned = append(d.owned, &child)
	}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.owned = slices.DeleteFunc(d.owned, func(other *io.Closer) bool { return other == &child })
	}, err
}

func (d *Device) closeOwned() (err error) {
	d.mu.Lock()
	owned := slices.Clone(d.owned)
	d.mu.Unlock()
	for _, child := range slices.Backward(owned) {
		err = errors.Join(err, (*child).Close())
	}
	return err
}
