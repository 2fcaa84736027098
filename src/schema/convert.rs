//! Declares a stored type, with its conversions from and to the working type of the same fields.

use std::collections::{BTreeMap, BTreeSet};

pub trait Convert<T> {
    fn convert(self) -> T;
}

macro_rules! unchanged {
    ($($plain:ty),*) => {$(
        impl Convert<$plain> for $plain {
            fn convert(self) -> $plain {
                self
            }
        }
    )*};
}

unchanged!(bool, u16, u32, u64, usize, i32, f64, String);
unchanged!((f64, f64), (u32, String), (String, String), (String, f64));
unchanged!(BTreeSet<String>, BTreeMap<String, Vec<String>>);

impl<A: Convert<B>, B> Convert<Option<B>> for Option<A> {
    fn convert(self) -> Option<B> {
        self.map(A::convert)
    }
}

impl<A: Convert<B>, B> Convert<Vec<B>> for Vec<A> {
    fn convert(self) -> Vec<B> {
        self.into_iter().map(A::convert).collect()
    }
}

impl<A: Convert<B>, B> Convert<Box<B>> for Box<A> {
    fn convert(self) -> Box<B> {
        Box::new(A::convert(*self))
    }
}

/// `Stored for Working { field: Type, … } - [fields that are left out]`
macro_rules! records {
    ($(
        $(#[$attribute:meta])* $stored:ident for $working:ident {
            $($(#[$of_field:meta])* $field:ident: $type:ty,)*
        } $(- [$($left_out:ident),*])?
    )*) => {$(
        #[derive(Default, Serialize, Deserialize)]
        $(#[$attribute])*
        pub struct $stored {
            $($(#[$of_field])* $field: $type,)*
        }

        impl Convert<$stored> for $working {
            fn convert(self) -> $stored {
                $stored { $($field: self.$field.convert(),)* }
            }
        }

        impl Convert<$working> for $stored {
            fn convert(self) -> $working {
                $working { $($field: self.$field.convert(),)* $($($left_out: Default::default(),)*)? }
            }
        }
    )*};
}

/// `Stored for Working { Variant = "word", … }`. The first is the default.
macro_rules! words {
    ($($stored:ident for $working:ident { $first:ident = $first_word:literal, $($variant:ident = $word:literal),* })*) => {$(
        #[derive(Default, Serialize, Deserialize)]
        pub enum $stored {
            #[default]
            #[serde(rename = $first_word)]
            $first,
            $(#[serde(rename = $word)] $variant,)*
        }

        impl Convert<$stored> for $working {
            fn convert(self) -> $stored {
                match self {
                    Self::$first => $stored::$first,
                    $(Self::$variant => $stored::$variant,)*
                }
            }
        }

        impl Convert<$working> for $stored {
            fn convert(self) -> $working {
                match self {
                    Self::$first => $working::$first,
                    $(Self::$variant => $working::$variant,)*
                }
            }
        }
    )*};
}

pub(super) use {records, words};
